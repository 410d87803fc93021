add_library(pmukit-plan STATIC
  best.c bins.c bins_bound.c lane.c machine.c needs.c pack.c pool.c predict.c reasons.c
  remedies.c request.c room.c rotation.c seating.c)
pmukit_hosted(pmukit-plan)
target_link_libraries(pmukit-plan PUBLIC pmukit-events pmukit-measure)
