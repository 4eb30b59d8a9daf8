# What lets the CPU device stand in for PyTorch's "cuda". PyTorch has no stable C++ interface for
# back ends, so this one ships as source and is compiled for the user's PyTorch on first use.
set(home ${SONDE_SUPPORT_DIR}/cpu/torch)
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  backend/* cmake/* include/*)
foreach(file ${shipped})
  configure_file(${file} ${home}/${file} COPYONLY)
endforeach()

# The folder's name keeps steps out of it, as out of any installed package.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/python python/*.py)
foreach(file ${modules})
  configure_file(python/${file} ${SONDE_SUPPORT_DIR}/site-packages/${file} COPYONLY)
endforeach()

# PyTorch's own versions of these headers need libraries that a CPU-only build lacks.
function(sonde_torch_headers part)
  foreach(header ${ARGN})
    file(CONFIGURE OUTPUT ${home}/include/${header} CONTENT "#include <sonde_torch/${part}.h>\n")
  endforeach()
endfunction()
sonde_torch_headers(c10_cuda
  c10/cuda/CUDAException.h c10/cuda/CUDAFunctions.h c10/cuda/CUDAGuard.h c10/cuda/CUDAMacros.h
  c10/cuda/CUDAEvent.h c10/cuda/CUDAStream.h c10/cuda/CUDACachingAllocator.h
  c10/cuda/CUDADeviceAssertionHost.h)
sonde_torch_headers(aten_cuda
  ATen/cuda/CUDAContext.h ATen/cuda/CUDAContextLight.h ATen/cuda/CUDAEvent.h ATen/cuda/Exceptions.h)
sonde_torch_headers(empty_tensor ATen/cuda/EmptyTensor.h)
sonde_torch_headers(blas ATen/cuda/CUDABlas.h)
sonde_torch_headers(generators ATen/cuda/CUDAGeneratorImpl.h ATen/cuda/CUDAGraphsUtils.cuh)
sonde_torch_headers(graphs ATen/cuda/CUDAGraph.h)
sonde_torch_headers(thc THC/THCAtomics.cuh THC/THCDeviceUtils.cuh)
foreach(header ATen/cuda/CUDASparse.h ATen/cudnn/Handle.h)
  file(CONFIGURE OUTPUT ${home}/include/${header} CONTENT
    "#error \"<${header}> can't be used on Sonde's CPU device. Leave its users out under #ifndef __SONDE_CPU__.\"\n")
endforeach()

add_library(sonde_torch_abi SHARED stable_abi/stable_abi.cpp)
set_target_properties(sonde_torch_abi PROPERTIES
  NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY ${SONDE_SUPPORT_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
target_include_directories(sonde_torch_abi PRIVATE ../cpu/include)
# By name, since the runtime has no soname and its path would be recorded.
add_dependencies(sonde_torch_abi sonde_cpu_runtime)
target_link_libraries(sonde_torch_abi PRIVATE -L${SONDE_SUPPORT_DIR} -lsonde_cpu)
target_link_options(sonde_torch_abi PRIVATE -static-libstdc++ LINKER:--exclude-libs=ALL)

# An extension links with -lc10_cuda and -ltorch_cuda.
foreach(library c10_cuda torch_cuda)
  file(CONFIGURE OUTPUT ${SONDE_SUPPORT_DIR}/cpu/lib64/lib${library}.so CONTENT
    "INPUT(AS_NEEDED(../../libsonde_torch_abi.so ../../libsonde_cpu.so))\n")
endforeach()
