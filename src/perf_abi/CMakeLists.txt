# The records of Linux's perf_event interface, for perf.data and for the buffers of `run`.
pmukit_freestanding_directory(perf_abi
  USES base
  SOURCES
    records.c)
