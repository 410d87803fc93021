pmukit_test(event-list-test SOURCES event_list_test.c LIBRARIES pmukit-events)
