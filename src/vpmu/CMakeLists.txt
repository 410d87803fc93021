# The driver on a model, and the feeding of that model.
pmukit_freestanding_directory(vpmu
  USES base driver model
  FOR_NOW engine runtime
  SOURCES
    cpu_setup_builder.c modelled_cpu.c modelled_uncore.c modelled_uncore_events.c part_driver.c
    uncore/board.c uncore/sums.c
  RUNTIME_SOURCES
    feed/feed.c feed/history.c feed/interval.c feed/plan.c feed/simulation.c)
