cmake_minimum_required(VERSION 3.22)
project(sonde VERSION 0.2.0 LANGUAGES C CXX ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "Sonde runs on Linux on x86-64, and this is ${CMAKE_SYSTEM_NAME} on "
    "${CMAKE_SYSTEM_PROCESSOR}. Build it on such a machine.")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "GCC ${CMAKE_CXX_COMPILER_VERSION} lacks the C++20 that Sonde is written in. "
    "Set CXX to GCC 12, or install the tarball or the wheel.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# GCC gives these falsely, for std::optional and for private types in a unity build.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized;-Wno-subobject-linkage>")

# The build tree has the shape of an installation: the binary finds the rest in ../lib/sonde.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(SONDE_SUPPORT_DIR ${PROJECT_BINARY_DIR}/lib/sonde)

enable_testing()
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

option(SONDE_UNITY "Compile each folder's sources together" ON)

# For Sonde alone: what it puts into a program can't bring a sanitizer along.
set(SONDE_SANITIZE "" CACHE STRING "What to give -fsanitize=, such as address,undefined")

# A folder under src/ is one library. USES lists all that it may call.
function(sonde_library name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(sonde_${name} STATIC ${sources})
  # Most of a file's time goes into library headers and templates. So private names must differ
  # within a folder; -DSONDE_UNITY=OFF is quicker when changing one file at a time.
  set_target_properties(sonde_${name} PROPERTIES UNITY_BUILD ${SONDE_UNITY} UNITY_BUILD_BATCH_SIZE 20)
  target_include_directories(sonde_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  target_link_libraries(sonde_${name} PUBLIC ${ARG_USES})
  if(SONDE_SANITIZE)
    target_compile_options(sonde_${name} PUBLIC -fsanitize=${SONDE_SANITIZE} -O0 -g1)
    target_link_options(sonde_${name} PUBLIC -fsanitize=${SONDE_SANITIZE})
  endif()
endfunction()

foreach(folder
    src/base src/target src/guard src/supervisor
    src/cpython src/values src/expr src/model src/backend src/kernels src/stack
    src/inferior src/inspect src/hangs src/breakpoints src/device src/agent_link src/control
    src/session src/config src/cc src/build src/join
    src/frontends/commands src/frontends/dap src/frontends/mcp src/frontends/cli
    runtime/agent runtime/build runtime/launches runtime/cpu runtime/torch
    runtime/python_kernels tests)
  add_subdirectory(${folder})
endforeach()

include(packaging/install.cmake)
