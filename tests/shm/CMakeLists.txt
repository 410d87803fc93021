pmukit_test(shm-test SOURCES shm_test.c LIBRARIES pmukit-shm-hosted -pthread)
