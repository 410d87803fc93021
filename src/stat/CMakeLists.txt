# What `stat` computes and prints.
pmukit_hosted_directory(stat
  USES base util vpmu shm output supervisor events hardware
  FOR_NOW cli
  SOURCES
    counters.c metrics.c named_metrics.c reporter.c tally.c uncore_counters.c warnings.c
    hardware/counters.c hardware/job.c hardware/run.c)
