# lib/sonde/libsonde_cpu.so, and beside it lib/sonde/cpu, a folder laid out like the CUDA toolkit.
file(GLOB sources CONFIGURE_DEPENDS
  api/*.cpp check/*.cpp driver/*.cpp engine/*.cpp engine/*.S libraries/*.cpp ptx/*.cpp
  replay/*.cpp)
add_library(sonde_cpu_runtime SHARED ${sources})
# Each folder is compiled as one file, as under src/.
set_target_properties(sonde_cpu_runtime PROPERTIES UNITY_BUILD ${SONDE_UNITY} UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
# With no soname, a program linked against the toolkit's lib64 finds the runtime by its full path.
set_target_properties(sonde_cpu_runtime PROPERTIES
  OUTPUT_NAME sonde_cpu NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY ${SONDE_SUPPORT_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(sonde_cpu_runtime PRIVATE . include)
target_compile_definitions(sonde_cpu_runtime PRIVATE SONDE_CPU_FIXED=)
# The debugger may push onto a fiber's stack at any instruction, so there is no red zone.
target_compile_options(sonde_cpu_runtime PRIVATE
  -O2 -mno-red-zone -fcf-protection=none -fno-semantic-interposition -fno-plt)
# It brings no libstdc++, since the process may have its own. Its threads and signal handlers stay
# behind, so it is never unloaded.
target_link_options(sonde_cpu_runtime PRIVATE
  -static-libstdc++ LINKER:--gc-sections LINKER:-z,nodelete LINKER:-z,now LINKER:-z,defs
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(sonde_cpu_runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(engine/builtins.cpp PROPERTIES COMPILE_OPTIONS -g)
# Hooks call these before they have saved the vector registers. Clang can't read libstdc++'s
# headers with GCC's flag, which takes `long double` away too.
set(no_vector_registers -mgeneral-regs-only)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  set(no_vector_registers -mno-sse -mno-mmx)
endif()
set_source_files_properties(engine/sites.cpp check/quick.cpp replay/quick.cpp PROPERTIES
  COMPILE_OPTIONS "${no_vector_registers};-fno-builtin")

set(home ${SONDE_SUPPORT_DIR}/cpu)
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/* bin/*)
foreach(file ${shipped})
  configure_file(${file} ${home}/${file} COPYONLY)
endforeach()

include(aliases.cmake)

# Each library that a build may ask for is a linker script that names the runtime.
foreach(library libcublas.so libcublasLt.so libcurand.so libcudart.so libcudart_static.a libcudadevrt.a libcuda.so
    libnvrtc.so libamdhip64.so libcublas_static.a libcublasLt_static.a libcurand_static.a libculibos.a
    libnvToolsExt.so libcufft.so libcusparse.so libcusolver.so libnvidia-ml.so)
  file(CONFIGURE OUTPUT ${home}/lib64/${library} CONTENT "INPUT(AS_NEEDED(../../libsonde_cpu.so))\n")
endforeach()
file(CREATE_LINK lib64 ${home}/lib SYMBOLIC)
# CMake recognises a toolkit by this folder.
file(CONFIGURE OUTPUT ${home}/nvvm/libdevice/README CONTENT "The CPU device needs no device library.\n")
