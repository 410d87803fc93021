# The driver on a real machine's registers.
pmukit_hosted_directory(hardware
  USES base util vpmu events
  SOURCES
    devices.c guardian.c hardware.c polled_cpu.c polled_uncore.c survey.c system.c topology.c undo.c)
