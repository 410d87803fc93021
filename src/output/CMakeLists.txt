add_library(pmukit-output STATIC
  escape.c sink.c stat_csv.c stat_json.c stat_report.c stat_text.c)
pmukit_hosted(pmukit-output)
target_link_libraries(pmukit-output PRIVATE m)
