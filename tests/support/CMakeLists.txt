pmukit_add_test(support-run-test-test ${CMAKE_CURRENT_SOURCE_DIR}/run_test_test.sh
  $<TARGET_FILE:pmukit> ${CMAKE_CURRENT_BINARY_DIR})
