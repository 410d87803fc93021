target_sources(pmukit-cli PRIVATE plan.c)
