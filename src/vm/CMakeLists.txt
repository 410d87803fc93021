# Booting Linux on the model: `pmukit vm`. libarchive is loaded when it runs, so only its header is needed.
find_path(LIBARCHIVE_INCLUDE archive.h REQUIRED)

add_library(pmukit-qemu-hosted INTERFACE) # of the plugin, this directory uses only channel.h
pmukit_hosted_directory(vm
  USES base model util qemu supervisor
  SOURCES contents.c initramfs.c kernel.c libarchive.c qemu_flags.c returned.c vm.c)
target_include_directories(pmukit-vm SYSTEM PRIVATE ${LIBARCHIVE_INCLUDE})

# It runs in the guest as process 1, where a sanitizer cannot.
add_executable(pmukit-guest-init init.c)
pmukit_common(pmukit-guest-init)
target_include_directories(pmukit-guest-init PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(pmukit-guest-init PRIVATE _GNU_SOURCE)
set_target_properties(pmukit-guest-init PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(pmukit-vm pmukit-guest-init pmukit-qemu)
