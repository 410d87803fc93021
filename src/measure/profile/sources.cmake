add_library(pmukit-attribution STATIC profile/attribution.c profile/toggles.c)
pmukit_runtime_code(pmukit-attribution)
target_link_libraries(pmukit-attribution PRIVATE pmukit-journal pmukit-model)
target_link_libraries(pmukit-runtime PRIVATE pmukit-attribution)
