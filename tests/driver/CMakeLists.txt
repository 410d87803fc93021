# The driver, on the model.
foreach(library core uncore)
  add_library(${library}-rig STATIC)
  pmukit_hosted(${library}-rig)
  target_include_directories(${library}-rig PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${library}-rig PUBLIC pmukit-vpmu-hosted ${CMOCKA_LIBRARY})
endforeach()
target_sources(core-rig PRIVATE rig.c)
target_sources(uncore-rig PRIVATE uncore/rig.c uncore/random_menu.c)

foreach(topic amd amd_branches amd_counters amd_fusion amd_ibs assign errata hypervisor
    intel_counters intel_extra intel_interrupt intel_lbr intel_memory intel_pebs intel_topdown
    intel_version_6 interface nmi period random real_chips schedule sharing vendor_lists)
  string(REPLACE _ - name driver-${topic}-test)
  pmukit_test(${name} SOURCES ${topic}_test.c LIBRARIES core-rig)
endforeach()
target_compile_definitions(driver-vendor-lists-test PRIVATE ${intel_lists})

foreach(topic amd chips counter filter interface model_rig owner parts random schedule table
    vendor_lists)
  string(REPLACE _ - name driver-uncore-${topic}-test)
  pmukit_test(${name} SOURCES uncore/${topic}_test.c LIBRARIES uncore-rig)
endforeach()
target_compile_definitions(driver-uncore-vendor-lists-test PRIVATE ${intel_lists})
