add_library(stepper STATIC stepper.c classify.c)
add_library(random-programs STATIC
  random/assembler.c random/control.c random/operations.c random/random_program.c)
add_library(engine-runs STATIC runs.c)
target_include_directories(engine-runs PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(engine-runs PUBLIC stepper pmukit-supervisor)

# For reproducing a failure by hand.
add_executable(single-step step_main.c)
target_link_libraries(single-step PRIVATE stepper)
add_executable(random-program random/main.c)
target_link_libraries(random-program PRIVATE random-programs)

foreach(target stepper random-programs engine-runs single-step random-program)
  pmukit_hosted(${target})
endforeach()

set(programs ${CMAKE_CURRENT_BINARY_DIR}/asm)
file(MAKE_DIRECTORY ${programs})
add_custom_target(asm-programs)
foreach(name chains changing_habits crash family far_transfers faults floating_point generated_code
    hot_fault killed known_loop long_copies page_edges self_modifying siblings signals
    spinning_thread strings two_threads unusual_accesses walk watched_flags
    indirect_branches missing near_accesses paired_calls watched_registers watched_tally)
  add_executable(asm-${name} asm/${name}.S)
  target_link_options(asm-${name} PRIVATE -nostdlib -static)
  set_target_properties(asm-${name} PROPERTIES LINKER_LANGUAGE C POSITION_INDEPENDENT_CODE OFF
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${programs})
  add_dependencies(asm-programs asm-${name})
endforeach()

include(CheckLinkerFlag)
check_linker_flag(C LINKER:--no-warn-rwx-segments LINKER_WARNS_OF_RWX)
if(LINKER_WARNS_OF_RWX)
  target_link_options(asm-self_modifying PRIVATE LINKER:--no-warn-rwx-segments)
endif()

foreach(name handwritten random)
  pmukit_test(engine-${name}-test SOURCES ${name}_test.c LIBRARIES engine-runs random-programs)
  target_compile_definitions(engine-${name}-test PRIVATE PROGRAMS="${programs}")
  set_tests_properties(engine-${name}-test PROPERTIES
    ENVIRONMENT PMUKIT_RUNTIME=${PROJECT_BINARY_DIR}/pmukit-runtime)
endforeach()
add_dependencies(engine-handwritten-test asm-programs)

pmukit_test(engine-reuse-test SOURCES reuse_test.c LIBRARIES pmukit-engine-hosted)

set(translate ${PROJECT_SOURCE_DIR}/src/engine/translate)
pmukit_test(engine-form-test
  SOURCES form_test.c ${translate}/dataflow.c ${translate}/decode.c ${translate}/fields.c
    ${translate}/form.c
  LIBRARIES pmukit-engine-hosted ${ZYDIS_LIBRARY})
target_include_directories(engine-form-test SYSTEM PRIVATE ${ZYDIS_INCLUDE})

pmukit_add_test(engine-agrees-with-cachegrind
  ${PROJECT_SOURCE_DIR}/bench/counting/agreement.sh ${PROJECT_BINARY_DIR} -s 1)
set_tests_properties(engine-agrees-with-cachegrind PROPERTIES LABELS once)

pmukit_test(engine-simulation-test SOURCES simulation_test.c simulation_records.c
  LIBRARIES engine-runs random-programs reference-simulator ${ZYDIS_LIBRARY})
target_include_directories(engine-simulation-test SYSTEM PRIVATE ${ZYDIS_INCLUDE})
target_compile_definitions(engine-simulation-test PRIVATE PROGRAMS="${programs}")
set_tests_properties(engine-simulation-test PROPERTIES
  ENVIRONMENT PMUKIT_RUNTIME=${PROJECT_BINARY_DIR}/pmukit-runtime)
add_dependencies(engine-simulation-test asm-programs)

pmukit_test(engine-timing-test
  SOURCES timing_test.c simulation_records.c
    ${translate}/dataflow.c ${translate}/decode.c ${translate}/fields.c
  LIBRARIES engine-runs random-programs reference-simulator pmukit-engine-hosted ${ZYDIS_LIBRARY})
target_include_directories(engine-timing-test SYSTEM PRIVATE ${ZYDIS_INCLUDE})
target_compile_definitions(engine-timing-test PRIVATE PROGRAMS="${programs}")
set_tests_properties(engine-timing-test PROPERTIES
  ENVIRONMENT PMUKIT_RUNTIME=${PROJECT_BINARY_DIR}/pmukit-runtime)
add_dependencies(engine-timing-test asm-programs)

pmukit_add_test(engine-misses-agree-with-cachegrind
  ${PROJECT_SOURCE_DIR}/bench/simulation/misses.sh ${PROJECT_BINARY_DIR} -s 1 gzip matrix)
set_tests_properties(engine-misses-agree-with-cachegrind PROPERTIES LABELS once)

# These have their own clients of the engine.
foreach(name sets tracing)
  string(TOUPPER ${name} upper)
  pmukit_runtime(${name}-client ${name}_client.c)
  pmukit_test(engine-${name}-test SOURCES ${name}_test.c LIBRARIES engine-runs random-programs)
  target_compile_definitions(engine-${name}-test PRIVATE
    PROGRAMS="${programs}" ${upper}_CLIENT="$<TARGET_FILE:${name}-client>")
  add_dependencies(engine-${name}-test ${name}-client asm-programs)
endforeach()

pmukit_add_test(engine-long-instructions-test
  ${CMAKE_CURRENT_SOURCE_DIR}/long_instructions.sh $<TARGET_FILE:pmukit> ${programs}/long_copies)
