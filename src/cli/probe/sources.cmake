target_sources(pmukit-cli PRIVATE probe.c)
