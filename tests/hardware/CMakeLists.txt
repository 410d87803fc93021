add_library(modelled-machine STATIC machine.c machine_files.c)
pmukit_hosted(modelled-machine)
target_include_directories(modelled-machine PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(modelled-machine PUBLIC pmukit-cli)

add_custom_target(hardware-tests)
foreach(topic counting sharing restoring probe files)
  pmukit_test(hardware-${topic}-test SOURCES ${topic}_test.c LIBRARIES modelled-machine)
  add_dependencies(hardware-tests hardware-${topic}-test)
endforeach()

pmukit_add_test(hardware-silicon-test
  ${CMAKE_CURRENT_SOURCE_DIR}/silicon_test.sh $<TARGET_FILE:pmukit> $<TARGET_FILE:long-loop>)
set_tests_properties(hardware-silicon-test PROPERTIES LABELS once)
