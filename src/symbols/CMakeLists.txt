# A process's mappings, and the names and lines of the code in them.
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(Z_LIBRARY z REQUIRED)
find_library(LZMA_LIBRARY lzma REQUIRED)

pmukit_hosted_directory(symbols
  USES base util
  LIBRARIES ${DW_LIBRARY} ${ELF_LIBRARY} ${IBERTY_LIBRARY} ${Z_LIBRARY} ${LZMA_LIBRARY}
    ${CMAKE_DL_LIBS}
  SOURCES
    binaries.c code_history.c decompress.c elf_file.c function_name.c lines.c objects.c perf_map.c
    symbols.c)
