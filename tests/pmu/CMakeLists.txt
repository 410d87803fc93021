find_library(CMOCKA_LIBRARY cmocka REQUIRED)

add_library(pmu-rig STATIC rig.c)
pmukit_hosted(pmu-rig)
target_link_libraries(pmu-rig PUBLIC pmukit-driver-hosted pmukit-model-hosted ${CMOCKA_LIBRARY})
