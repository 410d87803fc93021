# deb_test.sh and clone_test.sh take longer, and are run by `make test-package`.
foreach(topic install manual completion readme)
  add_test(NAME package-${topic}-test COMMAND
    ${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.sh $<TARGET_FILE:pmukit> ${PROJECT_BINARY_DIR})
  set_tests_properties(package-${topic}-test PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS once)
endforeach()

# Here only to be linted and warned about; the test builds it against an installed tree.
add_library(package-consumer OBJECT consumer.c)
pmukit_common(package-consumer)
