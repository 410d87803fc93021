target_sources(pmukit-cli PRIVATE probe.c hardware/counters.c hardware/job.c hardware/run.c)
target_link_libraries(pmukit-cli PUBLIC pmukit-hosts)
