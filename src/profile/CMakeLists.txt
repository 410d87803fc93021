add_library(pmukit-profile STATIC
  function_name.c memory.c names.c number.c table.c
  comparison.c comparison_json.c comparison_table.c read_cachegrind.c read_stat.c results.c)
pmukit_hosted(pmukit-profile)

find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
target_link_libraries(pmukit-profile PRIVATE pmukit-output ${IBERTY_LIBRARY} ${JANSSON_LIBRARY} m)
