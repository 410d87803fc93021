target_sources(pmukit-runtime PRIVATE journal/recorder.c)
