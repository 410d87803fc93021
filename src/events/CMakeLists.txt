add_library(pmukit-events STATIC
  event_list.c generic_names.c kernel_names.c metric_list.c nearest.c no_merge.c parser.c
  part_driver.c parts.c terms.c uncore_names.c vendor_names.c)
pmukit_hosted(pmukit-events)
target_link_libraries(pmukit-events PRIVATE pmukit-measure)
