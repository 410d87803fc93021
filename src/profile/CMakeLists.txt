add_library(pmukit-profile STATIC
  function_name.c memory.c names.c number.c table.c
  binaries.c code_history.c elf_file.c lines.c observer.c perf_map.c symbols.c
  profile.c top.c write_cachegrind.c
  comparison.c comparison_json.c comparison_table.c read_cachegrind.c read_stat.c results.c)
pmukit_hosted(pmukit-profile)

foreach(library dw elf iberty jansson z)
  string(TOUPPER ${library}_LIBRARY variable)
  find_library(${variable} ${library} REQUIRED)
  target_link_libraries(pmukit-profile PRIVATE ${${variable}})
endforeach()
target_link_libraries(pmukit-profile PRIVATE pmukit-output m)
