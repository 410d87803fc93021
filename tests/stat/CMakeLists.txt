pmukit_test(stat-report-test SOURCES report_test.c LIBRARIES pmukit-cli)

pmukit_add_test(stat-metrics-test ${CMAKE_CURRENT_SOURCE_DIR}/metrics_test.sh
  $<TARGET_FILE:pmukit> ${PROJECT_BINARY_DIR}/tests/cli)

pmukit_add_test(stat-spare-pmus-test ${CMAKE_CURRENT_SOURCE_DIR}/spare_pmus_test.sh
  $<TARGET_FILE:pmukit> ${PROJECT_BINARY_DIR}/tests/record/programs)
