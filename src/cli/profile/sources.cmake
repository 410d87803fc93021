target_sources(pmukit-cli PRIVATE profile.c)
