pmukit_test(supervisor-child-test SOURCES child_test.c LIBRARIES pmukit-supervisor)
pmukit_test(supervisor-ring-test
  SOURCES ring_test.c ${PROJECT_SOURCE_DIR}/src/runtime/ring_writer.c
  LIBRARIES pmukit-supervisor -pthread)
pmukit_test(supervisor-damage-test
  SOURCES damage_test.c ${PROJECT_SOURCE_DIR}/src/runtime/ring_writer.c
  LIBRARIES pmukit-profile)
