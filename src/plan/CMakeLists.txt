# Linux's schedule predicted, and groups packed.
pmukit_hosted_directory(plan
  USES base util vpmu events
  SOURCES
    assignment.c best.c bin_packing.c bin_packing_bound.c capacity.c constraints.c json.c machine.c
    pack.c pmu_context.c predict.c question.c question_machine.c reasons.c remedies.c report.c
    request.c rotation.c text.c words.c)
