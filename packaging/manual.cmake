# The manual, as it is written and as manual pages.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
set(man ${PROJECT_BINARY_DIR}/man)

add_custom_command(OUTPUT man-pages.stamp VERBATIM COMMENT "Making the manual pages"
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-pages $<TARGET_FILE:pmukit> ${man}
  COMMAND ${CMAKE_COMMAND} -E touch man-pages.stamp
  DEPENDS pmukit make-man-pages man.awk ${pages})
add_custom_target(man-pages ALL DEPENDS man-pages.stamp)

install(DIRECTORY ${man}/ TYPE MAN)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
  USE_SOURCE_PERMISSIONS)
