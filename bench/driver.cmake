bench_program(bench-driver driver_bench.c)
target_link_libraries(bench-driver PRIVATE pmukit-driver pmukit-model)
