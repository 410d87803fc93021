set(sources
  probe.c
  core/abi.c core/assign.c core/branch.c core/call.c core/cpu.c core/event.c core/group.c
  core/guest.c core/period.c core/plan.c core/queue.c core/rotation.c core/schedule.c
  intel/counters.c intel/data_source.c intel/event.c intel/generic.c intel/guest.c
  intel/interrupt.c intel/lbr.c intel/parts.c intel/pebs.c intel/pebs_buffer.c
  intel/pebs_record.c intel/probe.c intel/smt.c intel/topdown.c
  amd/brs.c amd/counters.c amd/event.c amd/fusion.c amd/generic.c amd/guest.c amd/ibs.c
  amd/ibs_sample.c amd/lbr.c amd/probe.c
  uncore/access.c uncore/amd.c uncore/client.c uncore/counter.c uncore/discover.c uncore/event.c
  uncore/filter.c uncore/icelake_sp.c uncore/owner.c uncore/pmu.c uncore/probe.c
  uncore/sandybridge_ep.c uncore/sapphire_rapids.c uncore/schedule.c uncore/server.c
  uncore/skylake_sp.c uncore/table.c)

# The public structs are arrays of words that the driver views as its own types.
pmukit_embeddable(pmukit-driver OUTPUT_NAME pmukit SOURCES ${sources} OPTIONS -fno-strict-aliasing)
