# The memory that the runtime and the supervisor share.
pmukit_freestanding_directory(shm
  USES base engine vpmu
  FOR_NOW supervisor
  SOURCES
    shm.c usage.c)
