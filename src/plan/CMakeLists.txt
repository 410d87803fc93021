# Linux's schedule predicted, and groups packed.
pmukit_hosted_directory(plan
  USES base util vpmu events
  FOR_NOW cli
  SOURCES
    best.c bins.c bins_bound.c json.c lane.c machine.c needs.c pack.c predict.c question.c reasons.c
    remedies.c report.c request.c room.c rotation.c seating.c settings.c text.c words.c)
