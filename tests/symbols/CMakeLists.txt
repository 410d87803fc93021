pmukit_test(symbols-binaries-test SOURCES binaries_test.c LIBRARIES pmukit-symbols)
pmukit_test(symbols-code-history-test SOURCES code_history_test.c LIBRARIES pmukit-symbols)
pmukit_test(symbols-function-name-test SOURCES function_name_test.c LIBRARIES pmukit-symbols)

# The programs that tests/profile builds.
target_compile_definitions(symbols-binaries-test PRIVATE PROGRAMS="$<TARGET_FILE_DIR:bare-4>")
add_dependencies(symbols-binaries-test bare-4 bare-5)
