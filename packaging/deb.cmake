# The Debian package. Its dependencies are read from the binaries by dpkg-shlibdeps.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pmukit authors")
set(CPACK_PACKAGE_DESCRIPTION
  "pmukit counts and samples a program's instructions, branches and cache
misses where perf cannot, as on most cloud and CI machines. It takes perf's
flags, writes perf's formats, and needs no privilege.

The package also has the freestanding PMU driver and the register-level model
that the command is built on, as static and shared libraries.")
set(CPACK_PACKAGING_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/deb_policy.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Loaded only when a vendor's event name needs it, so no binary names it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libpfm4)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf | linux-tools-generic")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
