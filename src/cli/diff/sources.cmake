target_sources(pmukit-cli PRIVATE diff.c)
