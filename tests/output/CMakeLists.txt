pmukit_test(output-register-trace-test SOURCES register_trace_test.c LIBRARIES pmukit-output)
pmukit_test(output-stat-json-test SOURCES stat_json_test.c LIBRARIES pmukit-output)
