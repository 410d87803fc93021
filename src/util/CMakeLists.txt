# Helpers for code that has the C library.
find_library(JANSSON_LIBRARY jansson REQUIRED)

pmukit_hosted_directory(util
  USES base
  LIBRARIES ${JANSSON_LIBRARY} m
  SOURCES
    draft.c error.c escape.c json.c memory.c names.c nearest.c number.c pool.c restorer.c sink.c)
