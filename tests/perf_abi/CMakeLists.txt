pmukit_test(perf-abi-records-test SOURCES records_test.c LIBRARIES pmukit-perf_abi-hosted)
