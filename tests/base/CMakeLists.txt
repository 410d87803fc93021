pmukit_test(base-text-test SOURCES text_test.c LIBRARIES pmukit-base-hosted)

# The runtime's string functions under other names, beside the C library's.
add_library(renamed-string OBJECT ${PROJECT_SOURCE_DIR}/src/base/string.c)
pmukit_hosted(renamed-string)
foreach(name memcpy memmove memset memcmp bcmp strlen strcmp)
  target_compile_definitions(renamed-string PRIVATE ${name}=our_${name})
endforeach()
target_compile_options(renamed-string PRIVATE -fno-builtin)
pmukit_test(base-string-test SOURCES string_test.c LIBRARIES renamed-string)
