add_library(uncore-rig STATIC rig.c)
pmukit_hosted(uncore-rig)
target_link_libraries(uncore-rig PUBLIC pmukit-measure)
target_include_directories(uncore-rig PRIVATE ${PROJECT_SOURCE_DIR}/tests)

add_library(uncore-board STATIC model_board.c)
pmukit_hosted(uncore-board)
target_link_libraries(uncore-board PUBLIC pmukit-measure)
target_include_directories(uncore-board PRIVATE ${PROJECT_SOURCE_DIR}/tests)

foreach(topic counters discovery events lists)
  pmukit_test(model-uncore-${topic}-test SOURCES model_${topic}_test.c LIBRARIES uncore-board)
endforeach()
target_compile_definitions(model-uncore-lists-test PRIVATE
  INTEL_EVENT_LISTS="${PROJECT_SOURCE_DIR}/../shared/events/intel")

pmukit_test(model-uncore-rig-test SOURCES model_rig_test.c LIBRARIES uncore-rig)
pmukit_test(pmu-uncore-random-test SOURCES random_test.c random_menu.c LIBRARIES uncore-rig)
