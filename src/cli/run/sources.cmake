target_sources(pmukit-cli PRIVATE run.c)
