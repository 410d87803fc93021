target_sources(pmukit-cli PRIVATE list.c list/events.c list/metrics.c list/parts.c list/text.c)
