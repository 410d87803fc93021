pmukit_test(event-list-test SOURCES event_list_test.c LIBRARIES pmukit-events)
pmukit_test(vendor-names-test
  SOURCES vendor_names_test.c LIBRARIES pmukit-events pmukit-measure)
