pmukit_test(symbols-binaries-test SOURCES binaries_test.c LIBRARIES pmukit-symbols -lzstd)
pmukit_test(symbols-code-history-test SOURCES code_history_test.c LIBRARIES pmukit-symbols)
pmukit_test(symbols-function-name-test SOURCES function_name_test.c LIBRARIES pmukit-symbols)

# The programs that tests/profile builds.
target_compile_definitions(symbols-binaries-test PRIVATE PROGRAMS="$<TARGET_FILE_DIR:bare-4>")
add_dependencies(symbols-binaries-test bare-4 bare-5)

# The test fills mini.so's .gnu_debugdata itself.
# binutils' objcopy, even under clang: LLVM 14's has no zstd.
add_custom_command(OUTPUT bare-zstd mini.so DEPENDS bare-4 profiled-first
  COMMAND objcopy --compress-debug-sections=zstd $<TARGET_FILE:bare-4> bare-zstd
  COMMAND objcopy -S --add-section .gnu_debugdata=${CMAKE_CURRENT_LIST_FILE}
    $<TARGET_FILE:profiled-first> mini.so)
add_custom_target(packed-programs DEPENDS bare-zstd mini.so)
target_compile_definitions(symbols-binaries-test PRIVATE PACKED="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(symbols-binaries-test packed-programs)
