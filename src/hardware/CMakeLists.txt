# The driver on a real machine's registers.
pmukit_hosted_directory(hardware
  USES base util vpmu events
  SOURCES
    devices.c findings.c hardware.c open.c polled_cpu.c polled_uncore.c probe.c system.c
    topology.c undo.c)
