pmukit_test(modelled-cpu-test SOURCES modelled_cpu_test.c LIBRARIES pmukit-measure)
pmukit_test(modelled-uncore-test SOURCES modelled_uncore_test.c LIBRARIES pmukit-measure)
