find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)

target_sources(pmukit-cli PRIVATE record.c
  record/address_space.c record/branch_filter.c record/mean_period.c record/messages.c
  record/objects.c record/options.c record/output_file.c record/samplers.c record/transcript.c)
target_link_libraries(pmukit-cli PUBLIC ${DW_LIBRARY} ${ELF_LIBRARY})
target_sources(pmukit-output PRIVATE ../output/perf_data_header.c ../output/perf_data_records.c)

add_executable(pmukit-perf record/stand_in.c)
pmukit_hosted(pmukit-perf)
set_target_properties(pmukit-perf PROPERTIES
  OUTPUT_NAME perf RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/perf-stand-in)
