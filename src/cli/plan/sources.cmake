target_sources(pmukit-cli PRIVATE
  plan.c plan/json.c plan/options.c plan/perf_command.c plan/question.c plan/report.c
  plan/settings.c plan/text.c plan/words.c)
target_link_libraries(pmukit-cli PUBLIC pmukit-plan)
