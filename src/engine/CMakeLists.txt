# The binary translator. The supervisor shares SOURCES, to start programs and read their counters.
find_path(ZYDIS_INCLUDE Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)

pmukit_freestanding_directory(engine
  USES base model
  SOURCES
    call_graph.c counters.c cpuid_memo.c isa.c listing.c
    linux/elf_file.c linux/launch.c linux/program.c
    translate/classify.c
  RUNTIME_SOURCES
    dispatch.c emulate.c engine_lock.c fork_hints.c guest_memory.c keys.c overhead.c segments.c
    sparse_counters.c switch.S thread.c totals.c
    instrument/attribution.c instrument/backlog.c instrument/backlog_code.c
    instrument/batch.c instrument/batch_hits.c
    instrument/batch_predictor.c instrument/breakpoints.c instrument/call_chain.c instrument/call_table.c
    instrument/countdowns.c instrument/counters.c instrument/frames.c instrument/lending.c
    instrument/miss_path.c
    instrument/misses.c instrument/plain_miss.S instrument/plain_miss_calls.c instrument/recent_pages.c instrument/redo.c instrument/references.c
    instrument/long_repeats.c
    instrument/regions.c instrument/replay.c instrument/rounds.c instrument/running_totals.c
    instrument/safepoints.c instrument/schedule.c instrument/sets.c instrument/shadow_branch.c
    instrument/shadow_code.c instrument/shadow_stack.c instrument/simulation.c
    instrument/simulation_calls.S instrument/stripes.c instrument/suspended_stacks.c
    instrument/system_calls.c instrument/timing.c instrument/timing_code.c
    instrument/timing_watch.c
    linux/bpf.c linux/clone.c linux/entry.S linux/exec.c linux/executable.c linux/file_watch.c
    linux/io_uring.c linux/limits.c linux/load.c linux/maps_filter.c linux/memory.c
    linux/own_maps.c linux/procfs.c linux/ptrace.c linux/seccomp.c linux/signal_action.c
    linux/signal_catch.c linux/signal_frame.c linux/signal_mask.c linux/snapshot.c linux/stack.c
    linux/start.c linux/syscall.c linux/syscall_32.c linux/syscall_writes.c linux/userfaultfd.c
    linux/vector_state.c linux/views.c linux/write_protect.c
    repeatable/addresses.c repeatable/calls.c repeatable/clocks.c repeatable/file_text.c
    repeatable/fixed_files.c repeatable/machine_texts.c repeatable/task_texts.c
    repeatable/id_calls.c repeatable/identity.c repeatable/ids.c repeatable/machine.c
    repeatable/outside.c repeatable/proc_ids.c repeatable/reads.c repeatable/vdso.c
    turns/calls.c turns/descriptors.c turns/futex.c turns/futex_keys.c turns/idle.c turns/polling.c
    turns/preemption.c turns/readiness.c turns/retries.c turns/scheduler.c turns/signals.c
    turns/tasks.c turns/time.c turns/timers.c turns/transfers.c turns/wait.c turns/watchdog.c
    share/cache_image.c share/checksum.c share/late_links.c share/sharing.c share/sources.c
    share/store.c
    translate/branch.c translate/cache.c translate/cache_state.c translate/check.c
    translate/check_site.c translate/code_map.c translate/dataflow.c translate/decode.c
    translate/fields.c translate/form.c translate/fragment.c translate/locate.c translate/lookup.c
    translate/operand.c translate/pairing.c translate/path.c translate/reload.c
    translate/returns.c translate/shape.c translate/spill.c translate/tally.c
    translate/tally_block.c translate/trace.c)
foreach(target pmukit-engine pmukit-engine-hosted)
  target_include_directories(${target} SYSTEM PRIVATE ${ZYDIS_INCLUDE})
endforeach()

# The runtime has no loader, so Zydis is linked into it.
if(ZYDIS_LIBRARY MATCHES "\\.a$")
  add_library(pmukit-zydis INTERFACE)
  target_link_libraries(pmukit-zydis INTERFACE ${ZYDIS_LIBRARY})
else()
  add_executable(embed-library link/embed_library.c)
  pmukit_common(embed-library)
  add_custom_command(OUTPUT zydis.s VERBATIM DEPENDS embed-library ${ZYDIS_LIBRARY}
    COMMAND embed-library ${ZYDIS_LIBRARY} zydis.s)
  add_library(pmukit-zydis STATIC zydis.s)
endif()
target_link_libraries(pmukit-engine PUBLIC pmukit-zydis)
# Only executables link it. As library code it would reach its own variables through the GOT.
target_compile_options(pmukit-engine PRIVATE -fPIE)
