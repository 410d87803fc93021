target_sources(pmukit-measure PRIVATE ${CMAKE_CURRENT_LIST_DIR}/board.c ${CMAKE_CURRENT_LIST_DIR}/sums.c)
