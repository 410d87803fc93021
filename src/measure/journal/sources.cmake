target_sources(pmukit-runtime PRIVATE journal/mappings.c journal/recorder.c journal/writer.c)
target_sources(pmukit-measure PRIVATE journal/reader.c)
