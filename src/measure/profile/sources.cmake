target_sources(pmukit-runtime PRIVATE profile/attribution.c profile/toggles.c)
