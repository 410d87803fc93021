foreach(example count-and-sample hypervisor kernel)
  pmukit_add_test(example-${example}
    ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${example} $<TARGET_FILE:${example}>)
endforeach()
