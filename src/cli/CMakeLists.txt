add_library(pmukit-cli STATIC cache_option.c cli.c cpu_options.c outcome.c)
pmukit_hosted(pmukit-cli)
target_link_libraries(pmukit-cli PUBLIC
  pmukit-events pmukit-output pmukit-measure pmukit-model-hosted m)
foreach(command stat record profile diff plan list run probe)
  include(${command}/sources.cmake)
endforeach()

add_executable(pmukit main.c)
pmukit_hosted(pmukit)
target_link_libraries(pmukit PRIVATE pmukit-cli)
set_target_properties(pmukit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(pmukit pmukit-runtime)
