pmukit_runtime(stop-client stop_client.c)
pmukit_test(engine-stop-test SOURCES stop_test.c LIBRARIES engine-runs random-programs)
target_compile_definitions(engine-stop-test PRIVATE
  PROGRAMS="${programs}" STOP_CLIENT="$<TARGET_FILE:stop-client>")
add_dependencies(engine-stop-test stop-client)

add_test(NAME runtime-calls-no-c-library
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/imports.sh $<TARGET_FILE:pmukit-runtime>)
