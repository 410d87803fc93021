target_sources(pmukit-cli PRIVATE diff.c)
target_link_libraries(pmukit-cli PUBLIC pmukit-profile)
