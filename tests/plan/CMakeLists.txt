foreach(topic assignment rotation predict pack)
  pmukit_test(plan-${topic}-test SOURCES ${topic}_test.c LIBRARIES pmukit-plan)
endforeach()

pmukit_add_test(plan-command-test
  ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh $<TARGET_FILE:pmukit> ${CMAKE_CURRENT_BINARY_DIR})
pmukit_add_test(plan-cases-test
  ${CMAKE_CURRENT_SOURCE_DIR}/cases_test.sh $<TARGET_FILE:pmukit>
  ${CMAKE_CURRENT_SOURCE_DIR}/cases)
set_tests_properties(plan-cases-test PROPERTIES LABELS once)
