set(sources
  access.c apic.c cpuid.c grade.c lbr.c meter.c misses.c model.c parts.c retire.c snapshot.c
  amd/brs.c amd/counters.c amd/events.c amd/ibs.c amd/ibs_sample.c amd/misses.c
  intel/constraints.c intel/counters.c intel/events.c intel/misses.c intel/pebs.c
  intel/pebs_record.c intel/registers.c intel/topdown.c
  simulator/first_level.c simulator/geometry.c simulator/outer_levels.c simulator/predictor.c
  simulator/simulator.c)
include(uncore/sources.cmake)

add_library(pmukit-model STATIC ${sources})
pmukit_freestanding(pmukit-model)
set_target_properties(pmukit-model PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(pmukit-model-hosted STATIC ${sources})
pmukit_hosted(pmukit-model-hosted)
