find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h REQUIRED)

add_library(pmukit-events STATIC
  event.c event_list.c lookup.c nearest.c no_merge.c parser.c term_table.c terms.c
  amended_names.c generic_names.c kernel_names.c names.c uncore_names.c vendor_names.c
  catalogue.c event_dir.c event_file.c event_table.c pfm_names.c
  formula.c formula_parser.c metric.c metric_list.c metric_names.c metric_spelling.c
  grade.c part_driver.c parts.c)
pmukit_hosted(pmukit-events)
# libpfm4 is not linked: it is loaded when a name needs it.
target_include_directories(pmukit-events PRIVATE ${PFM_INCLUDE_DIR})
target_link_libraries(pmukit-events PUBLIC ${JANSSON_LIBRARY} PRIVATE pmukit-measure ${CMAKE_DL_LIBS} m)
