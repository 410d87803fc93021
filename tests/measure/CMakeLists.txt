pmukit_test(modelled-cpu-test SOURCES modelled_cpu_test.c LIBRARIES pmukit-measure)
