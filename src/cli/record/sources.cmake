target_sources(pmukit-cli PRIVATE record.c)
