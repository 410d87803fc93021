pmukit_test(stat-report-test SOURCES report_test.c LIBRARIES pmukit-cli)
