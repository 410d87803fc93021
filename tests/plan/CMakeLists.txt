foreach(topic seating rotation predict pack)
  pmukit_test(plan-${topic}-test SOURCES ${topic}_test.c LIBRARIES pmukit-plan)
endforeach()

add_test(NAME plan-command-test COMMAND
  ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh $<TARGET_FILE:pmukit> ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME plan-cases-test COMMAND
  ${CMAKE_CURRENT_SOURCE_DIR}/cases_test.sh $<TARGET_FILE:pmukit>
  ${PROJECT_SOURCE_DIR}/../shared/cases)
set_tests_properties(plan-command-test plan-cases-test PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
set_tests_properties(plan-cases-test PROPERTIES LABELS once)
