include(model.cmake)

add_custom_target(driver-uncore-tests)
foreach(topic owner counter schedule filter parts amd interface vendor_lists)
  string(REPLACE _ - name driver-uncore-${topic}-test)
  pmukit_test(${name} SOURCES ${topic}_test.c LIBRARIES uncore-rig)
  add_dependencies(driver-uncore-tests ${name})
endforeach()

target_compile_definitions(driver-uncore-vendor-lists-test PRIVATE
  INTEL_EVENT_LISTS="${PROJECT_SOURCE_DIR}/../shared/events/intel")
