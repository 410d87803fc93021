# deb_test.sh and clone_test.sh take longer, and are run by `make test-package`.
foreach(topic install manual completion readme)
  pmukit_add_test(package-${topic}-test
    ${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.sh $<TARGET_FILE:pmukit> ${PROJECT_BINARY_DIR})
  set_tests_properties(package-${topic}-test PROPERTIES LABELS once)
endforeach()

# Here only to be linted and warned about; the test builds it against an installed tree.
add_library(package-consumer OBJECT consumer.c)
pmukit_common(package-consumer)
