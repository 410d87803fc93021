target_sources(pmukit-cli PRIVATE list.c outcome.c)
