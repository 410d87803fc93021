pmukit_test(util-escape-test SOURCES escape_test.c LIBRARIES pmukit-util)
pmukit_test(util-sink-test SOURCES sink_test.c LIBRARIES pmukit-util)
