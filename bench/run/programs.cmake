bench_program(bench-read-cost run/read_cost.c)

add_library(bench-reader MODULE run/reader.c)
pmukit_common(bench-reader)
target_compile_definitions(bench-reader PRIVATE _GNU_SOURCE)
set_target_properties(bench-reader PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(bench-programs bench-reader)
