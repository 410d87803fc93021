add_custom_target(driver-tests)
foreach(topic assign schedule period interface hypervisor sharing amd intel_counters intel_interrupt
    intel_lbr intel_memory intel_pebs intel_topdown)
  string(REPLACE _ - name driver-${topic}-test)
  pmukit_test(${name} SOURCES ${topic}_test.c LIBRARIES pmu-rig)
  add_dependencies(driver-tests ${name})
endforeach()
