pmukit_add_test(list-command-test ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh
  $<TARGET_FILE:pmukit> ${PROJECT_BINARY_DIR}/tests/cli)
