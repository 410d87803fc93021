add_library(uncore-rig STATIC rig.c)
pmukit_hosted(uncore-rig)
target_link_libraries(uncore-rig PUBLIC pmukit-driver-hosted pmukit-model-hosted)
