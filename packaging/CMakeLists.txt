# The installed product. No file in it holds an absolute path, so the tree can be moved.
include(GNUInstallDirs)

# The command finds its helpers by their places relative to itself, so these are fixed.
set(helpers libexec/pmukit)
install(TARGETS pmukit DESTINATION bin)
install(TARGETS pmukit-runtime DESTINATION ${helpers})
install(TARGETS pmukit-perf DESTINATION ${helpers}/bin)

install(FILES completion.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME pmukit)

include(libraries.cmake)
include(manual.cmake)
include(deb.cmake)
