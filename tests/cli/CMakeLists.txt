pmukit_test(report-test SOURCES report_test.c LIBRARIES pmukit-cli)

function(loop_program name turns)
  add_executable(${name} loop.S)
  target_compile_definitions(${name} PRIVATE TURNS=${turns})
  target_link_options(${name} PRIVATE -nostdlib -static)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
endfunction()

loop_program(short-loop 1000)
loop_program(long-loop 100000000)

foreach(topic command counts install)
  add_test(NAME cli-${topic}-test COMMAND
    ${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.sh $<TARGET_FILE:pmukit> ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(cli-${topic}-test PROPERTIES TIMEOUT 300)
endforeach()
