# The driver on a model, and the feeding of that model.
pmukit_freestanding_directory(vpmu
  USES base driver model
  SOURCES
    cpu_setup.c cpu_trial.c encode.c modelled_cpu.c modelled_uncore.c modelled_uncore_traffic.c
    uncore_sums.c
    feed/branches.c feed/countdown_feed.c feed/feed.c feed/plan.c feed/simulation.c feed/step.c)
