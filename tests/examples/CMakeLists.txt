foreach(example count-and-sample hypervisor kernel)
  add_test(NAME example-${example}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${example} $<TARGET_FILE:${example}>)
  set_tests_properties(example-${example} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
endforeach()
