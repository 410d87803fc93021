pmukit_test(engine-simulation-test SOURCES simulation_test.c simulation_records.c
  LIBRARIES engine-runs random-programs reference-simulator ${ZYDIS_LIBRARY})
target_include_directories(engine-simulation-test SYSTEM PRIVATE ${ZYDIS_INCLUDE})
target_compile_definitions(engine-simulation-test PRIVATE PROGRAMS="${programs}")
set_tests_properties(engine-simulation-test PROPERTIES
  ENVIRONMENT PMUKIT_RUNTIME=${PROJECT_BINARY_DIR}/pmukit-runtime)
add_dependencies(engine-simulation-test asm-programs)

add_test(NAME engine-misses-agree-with-cachegrind
  COMMAND ${PROJECT_SOURCE_DIR}/bench/misses.sh ${PROJECT_BINARY_DIR} 1 gzip matrix)
set_tests_properties(engine-misses-agree-with-cachegrind
  PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
