set(shared_sources arena.c modelled_cpu.c usage.c)

add_library(pmukit-measure STATIC ${shared_sources}
  collector.c command.c cpu_setup_builder.c ended_threads.c measure.c
  modelled_uncore.c modelled_uncore_events.c register_trace.c)
pmukit_hosted(pmukit-measure)
target_link_libraries(pmukit-measure PUBLIC
  pmukit-engine-hosted pmukit-driver-hosted pmukit-model-hosted)

pmukit_runtime(pmukit-runtime ${shared_sources}
  feed.c feed/history.c feed/passage.c feed/plan.c feed/simulation.c runtime.c)
target_link_libraries(pmukit-runtime PRIVATE pmukit-driver pmukit-model)
set_target_properties(pmukit-runtime PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(pmukit-measure pmukit-runtime)

foreach(part journal perf_event profile uncore)
  include(${part}/sources.cmake)
endforeach()
