add_library(pmukit-journal STATIC journal/mappings.c journal/recorder.c journal/writer.c)
pmukit_runtime_code(pmukit-journal)
target_link_libraries(pmukit-journal PRIVATE pmukit-driver pmukit-model)
target_link_libraries(pmukit-runtime PRIVATE pmukit-journal)

target_sources(pmukit-measure PRIVATE journal/reader.c)
