target_sources(pmukit-cli PRIVATE profile.c profile/events.c profile/options.c region_options.c)
target_link_libraries(pmukit-cli PUBLIC pmukit-profile)
