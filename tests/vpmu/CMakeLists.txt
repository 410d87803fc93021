pmukit_test(vpmu-board-test SOURCES board_test.c LIBRARIES pmukit-driver-hosted pmukit-model-hosted)
pmukit_test(vpmu-feed-test SOURCES feed_test.c script.c LIBRARIES pmukit-vpmu-hosted)
pmukit_test(vpmu-modelled-cpu-test SOURCES modelled_cpu_test.c LIBRARIES pmukit-output)
pmukit_test(vpmu-modelled-uncore-test SOURCES modelled_uncore_test.c
  LIBRARIES pmukit-vpmu-hosted pmukit-util)
