add_library(pmukit-hosts STATIC devices.c guardian.c hardware.c polled_cpu.c polled_uncore.c
  survey.c system.c topology.c undo.c)
pmukit_hosted(pmukit-hosts)
target_link_libraries(pmukit-hosts PUBLIC pmukit-measure)
