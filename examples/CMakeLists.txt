# This builds within pmukit's tree, and on its own against an installed pmukit.
cmake_minimum_required(VERSION 3.20)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(pmukit-examples LANGUAGES C ASM)
  find_package(pmukit REQUIRED)
  set(driver pmukit::driver)
  set(model pmukit::model)
  set(archives pmukit::driver-static pmukit::model-static)
else()
  set(driver pmukit-driver-hosted)
  set(model pmukit-model-hosted)
  set(archives pmukit-driver pmukit-model)
endif()

add_executable(count-and-sample count_and_sample.c)
target_link_libraries(count-and-sample PRIVATE ${driver} ${model})

add_library(guest OBJECT hypervisor/guest.c)
target_compile_options(guest PRIVATE -mgeneral-regs-only)
add_executable(hypervisor hypervisor/hypervisor.c hypervisor/virtual_pmu.c)
target_link_libraries(hypervisor PRIVATE guest ${model})

add_executable(kernel kernel/boot.S kernel/workload.S
  kernel/kernel.c kernel/modelled_pmu.c kernel/real_pmu.c kernel/support.c)
target_compile_options(kernel PRIVATE $<$<COMPILE_LANGUAGE:C>:-ffreestanding -mgeneral-regs-only
  -mno-red-zone -fno-stack-protector -fcf-protection=none>)
target_link_options(kernel PRIVATE -nostdlib -static -T ${CMAKE_CURRENT_SOURCE_DIR}/kernel/kernel.ld
  LINKER:-z,max-page-size=4096,--build-id=none)
target_link_libraries(kernel PRIVATE ${archives})
set_target_properties(kernel PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/kernel/kernel.ld)

if(COMMAND pmukit_hosted)
  pmukit_hosted(count-and-sample)
  pmukit_hosted(hypervisor)
  pmukit_common(guest)
  pmukit_common(kernel)
endif()
