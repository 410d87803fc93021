pmukit_test(event-list-test SOURCES event_list_test.c LIBRARIES pmukit-events)
pmukit_test(vendor-names-test
  SOURCES vendor_names_test.c LIBRARIES pmukit-events)
pmukit_test(formula-test SOURCES formula_test.c LIBRARIES pmukit-events m)
pmukit_test(event-file-test SOURCES event_file_test.c LIBRARIES pmukit-events m)
target_compile_definitions(event-file-test PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}")
pmukit_test(refusal-words-test SOURCES refusal_words_test.c LIBRARIES pmukit-events)
pmukit_test(parts-test SOURCES parts_test.c LIBRARIES pmukit-events)
pmukit_test(intel-names-test SOURCES intel_names_test.c LIBRARIES pmukit-events)
target_compile_definitions(intel-names-test PRIVATE ${intel_lists})

pmukit_test(hardware-metrics-test SOURCES hardware_metrics_test.c LIBRARIES modelled-machine)

pmukit_add_test(events-refusal-test ${CMAKE_CURRENT_SOURCE_DIR}/refusal_test.sh
  $<TARGET_FILE:pmukit> ${PROJECT_BINARY_DIR}/tests/cli)
