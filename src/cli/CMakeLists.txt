# The commands: options, help and messages.
pmukit_hosted_directory(cli
  USES base util engine vpmu shm output symbols supervisor events hardware stat record profile plan run
  SOURCES
    cache_option.c cli.c cpu_options.c diff.c list.c options.c outcome.c plan.c probe.c profile.c record.c
    region_options.c run.c stat.c
    list/events.c list/metrics.c list/parts.c list/text.c
    plan/options.c plan/perf_command.c
    profile/options.c
    record/messages.c record/options.c
    stat/options.c)

add_executable(pmukit main.c)
pmukit_hosted(pmukit)
target_link_libraries(pmukit PRIVATE pmukit-cli)
set_target_properties(pmukit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(pmukit-perf record/stand_in.c)
pmukit_hosted(pmukit-perf)
set_target_properties(pmukit-perf PROPERTIES
  OUTPUT_NAME perf RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/perf-stand-in)

# Libraries that still call up into this one.
foreach(directory plan)
  target_link_libraries(pmukit-${directory} PUBLIC pmukit-cli)
endforeach()
