# Real programs with their relocations kept, for llvm-bolt -instrument.
find_library(SQLITE_ARCHIVE libsqlite3.a)
if(SQLITE_ARCHIVE)
  bench_program(bench-sqlite-with-relocations record/sqlite_main.c)
  target_link_libraries(bench-sqlite-with-relocations PRIVATE ${SQLITE_ARCHIVE} m ${CMAKE_DL_LIBS})
  target_link_options(bench-sqlite-with-relocations PRIVATE -pthread LINKER:--emit-relocs)
endif()

bench_program(bench-matrix-with-relocations workloads/matrix.c)
target_link_options(bench-matrix-with-relocations PRIVATE LINKER:--emit-relocs)
