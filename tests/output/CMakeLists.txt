pmukit_test(escape-test SOURCES escape_test.c LIBRARIES pmukit-output)
pmukit_test(sink-test SOURCES sink_test.c LIBRARIES pmukit-output)
