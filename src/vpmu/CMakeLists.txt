# The driver on a model, and the feeding of that model.
pmukit_freestanding_directory(vpmu
  USES base driver model
  SOURCES
    cpu_setup_builder.c modelled_cpu.c modelled_uncore.c modelled_uncore_events.c part_driver.c
    feed/branches.c feed/countdown_feed.c feed/feed.c feed/plan.c feed/simulation.c feed/step.c
    uncore/board.c uncore/sums.c)
