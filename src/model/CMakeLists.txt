set(sources
  access.c apic.c common.c cpuid.c grade.c host.c lbr.c meter.c misses.c model.c parts.c retire.c
  slots.c snapshot.c
  amd/brs.c amd/counters.c amd/events.c amd/ibs.c amd/ibs_sample.c amd/misses.c
  intel/constraints.c intel/counters.c intel/events.c intel/misses.c intel/pebs.c
  intel/pebs_record.c intel/registers.c intel/topdown.c
  simulator/directory.c simulator/first_level.c simulator/geometry.c simulator/outer_levels.c
  simulator/predictor.c simulator/prefetcher.c simulator/simulator.c simulator/tlb.c
  timing/core.c timing/misses.c timing/op.c timing/timing.c
  uncore/amd.c uncore/catalogue.c uncore/client.c uncore/counting.c uncore/discovery.c
  uncore/identity.c uncore/machine.c uncore/mesh.c uncore/registers.c uncore/sandy_bridge_ep.c
  uncore/sapphire_rapids.c uncore/selection.c uncore/table.c)

pmukit_embeddable(pmukit-model OUTPUT_NAME pmukit-model SOURCES ${sources})
