cmake_minimum_required(VERSION 3.20)
project(pmukit VERSION 0.1.0 LANGUAGES C ASM)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

option(PMUKIT_WERROR "Treat warnings as errors" OFF)
option(PMUKIT_SANITIZE "Build hosted code and tests with ASan and UBSan" OFF)
option(PMUKIT_TESTS "Build the tests and benchmarks" OFF)

include(cmake/targets.cmake)

foreach(part driver model engine measure events output plan profile hosts cli)
  add_subdirectory(src/${part})
endforeach()

if(PMUKIT_TESTS)
  enable_testing()
  foreach(part driver model pmu uncore engine programs measure events output cli
      record profile plan run hosts fuzz package)
    add_subdirectory(tests/${part})
  endforeach()
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
