target_sources(pmukit-cli PRIVATE list.c)
