target_sources(pmukit-cli PRIVATE profile.c region_options.c)
