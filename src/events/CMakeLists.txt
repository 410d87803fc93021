add_library(pmukit-events STATIC
  event_list.c generic_names.c nearest.c parser.c terms.c vendor_names.c)
pmukit_hosted(pmukit-events)
