target_sources(pmukit-runtime PRIVATE perf_event/calls.c)
