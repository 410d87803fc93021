# The driver and the model as others link them: archives, shared libraries, and their descriptions.
include(CMakePackageConfigHelpers)

set(ABI_VERSION 0)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pmukit)
file(RELATIVE_PATH PKGCONFIG_TO_INCLUDE
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# public_library(PART NAME DESCRIPTION HEADER...): libNAME.so, from the objects of the archive.
function(public_library part name description)
  set(static pmukit-${part})
  set(shared pmukit-${part}-shared)
  set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/lib${name}.map)
  set(headers ${ARGN})
  list(TRANSFORM headers PREPEND ${PROJECT_SOURCE_DIR}/include/pmukit/)

  add_library(${shared} SHARED $<TARGET_OBJECTS:${static}>)
  target_include_directories(${shared} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${shared} PRIVATE LINKER:--version-script=${version_script}
    LINKER:-Bsymbolic-functions,-z,defs,-z,now,-z,noexecstack)
  set_target_properties(${shared} PROPERTIES
    OUTPUT_NAME ${name} EXPORT_NAME ${part} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    VERSION ${PROJECT_VERSION} SOVERSION ${ABI_VERSION}
    LINKER_LANGUAGE C LINK_DEPENDS "${version_script};${headers}")
  add_custom_command(TARGET ${shared} POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER}
      ${PROJECT_SOURCE_DIR}/scripts/check-exports $<TARGET_FILE:${shared}> ${version_script}
      ${headers})

  set_target_properties(${static} PROPERTIES EXPORT_NAME ${part}-static)
  install(TARGETS ${static} ${shared} EXPORT pmukit
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pmukit)

  configure_file(library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${pkgconfig_dir})
endfunction()

public_library(driver pmukit "A freestanding driver for x86 performance counters"
  pmukit.h uncore.h)
public_library(model pmukit-model "A register-level model of x86 performance counters"
  model.h simulator.h uncore_model.h work.h)

install(EXPORT pmukit NAMESPACE pmukit:: FILE pmukitConfig.cmake DESTINATION ${cmake_dir})
# A program written against one release works with every later one.
write_basic_package_version_file(pmukitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pmukitConfigVersion.cmake DESTINATION ${cmake_dir})
