add_library(pmukit-cli STATIC
  cache_option.c cli.c cpu_options.c stat.c
  stat/counters.c stat/metrics.c stat/options.c stat/reporter.c stat/tally.c
  stat/uncore_counters.c stat/warnings.c)
pmukit_hosted(pmukit-cli)
target_link_libraries(pmukit-cli PUBLIC
  pmukit-events pmukit-output pmukit-measure pmukit-model-hosted m)

add_executable(pmukit main.c)
pmukit_hosted(pmukit)
target_compile_definitions(pmukit PRIVATE PMUKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(pmukit PRIVATE pmukit-cli)
set_target_properties(pmukit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(TARGET pmukit-runtime)
  add_dependencies(pmukit pmukit-runtime)
endif()
