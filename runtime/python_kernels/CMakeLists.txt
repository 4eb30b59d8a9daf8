# What lets CuPy, PyCUDA and cuda-python use the CPU device, and Triton's and Numba's simulators.
set(home ${SONDE_SUPPORT_DIR}/cpu/python)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sonde_kernels/*.py)
foreach(file ${modules})
  configure_file(${file} ${SONDE_SUPPORT_DIR}/site-packages/${file} COPYONLY)
endforeach()
set(header include/thrust/detail/config/namespace.h)
configure_file(${header} ${home}/${header} COPYONLY)

add_library(sonde_cpu_cython SHARED cython_thunks.cpp)
set_target_properties(sonde_cpu_cython PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${home})
target_link_options(sonde_cpu_cython PRIVATE LINKER:--as-needed)

# The names under which those packages load the driver and NVRTC. Each is an empty library that
# depends on the runtime, which has the functions.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
foreach(name libcuda.so.1 libnvrtc.so.12 libnvrtc.so.13)
  string(MAKE_C_IDENTIFIER sonde_${name} target)
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  add_dependencies(${target} sonde_cpu_runtime)
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${home}
    INSTALL_RPATH "$ORIGIN/../.." BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE -L${SONDE_SUPPORT_DIR} LINKER:--no-as-needed -lsonde_cpu)
endforeach()
