find_library(CMOCKA_LIBRARY cmocka REQUIRED)

add_library(pmu-rig STATIC rig.c)
pmukit_hosted(pmu-rig)
target_include_directories(pmu-rig PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(pmu-rig PUBLIC pmukit-driver-hosted pmukit-model-hosted ${CMOCKA_LIBRARY})

foreach(topic amd_branches amd_counters amd_ibs errata nmi random)
  string(REPLACE _ - name pmu-${topic}-test)
  pmukit_test(${name} SOURCES ${topic}_test.c LIBRARIES pmu-rig)
endforeach()
