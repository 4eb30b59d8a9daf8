# `sonde build --device cpu` has find_package(Torch) read this file. It finds the real package, and
# gives a CPU-only one the CUDA language, variables and targets that a PyTorch with CUDA would.

get_filename_component(_sonde_torch "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(_sonde_ignored "${CMAKE_IGNORE_PATH}")
list(APPEND CMAKE_IGNORE_PATH "${CMAKE_CURRENT_LIST_DIR}")
find_package(SondeRealTorch QUIET NAMES Torch HINTS ${Torch_ROOT} ENV Torch_ROOT ENV Torch_DIR)
set(CMAKE_IGNORE_PATH "${_sonde_ignored}")
if(NOT SondeRealTorch_FOUND)
  set(Torch_FOUND FALSE)
  set(Torch_NOT_FOUND_MESSAGE "Add PyTorch's torch.utils.cmake_prefix_path to CMAKE_PREFIX_PATH.")
  return()
endif()
# Projects find PyTorch's other files from these.
set(Torch_DIR "${SondeRealTorch_DIR}")
foreach(_sonde_part "" _MAJOR _MINOR _PATCH)
  set(Torch_VERSION${_sonde_part} "${SondeRealTorch_VERSION${_sonde_part}}")
endforeach()
if(NOT TARGET torch_cpu OR TARGET torch_cuda_library OR TARGET torch_hip
    OR NOT DEFINED ENV{SONDE_BUILD_NVCC})
  return()
endif()

set(CUDA_USE_STATIC_CUDA_RUNTIME OFF CACHE INTERNAL "")
enable_language(CUDA)
find_package(CUDAToolkit QUIET REQUIRED)
if(NOT CMAKE_CUDA_STANDARD)
  set(CMAKE_CUDA_STANDARD ${CMAKE_CXX_STANDARD})
endif()
if(NOT CMAKE_CUDA_FLAGS MATCHES "-gencode")
  string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_80,code=sm_80")
  string(APPEND CMAKE_CUDA_FLAGS " --expt-relaxed-constexpr --expt-extended-lambda")
endif()

set(CUDA_FOUND TRUE)
set(CAFFE2_USE_CUDA 1)
set(CUDA_VERSION_MAJOR ${CUDAToolkit_VERSION_MAJOR})
set(CUDA_VERSION_MINOR ${CUDAToolkit_VERSION_MINOR})
set(CUDA_VERSION ${CUDA_VERSION_MAJOR}.${CUDA_VERSION_MINOR})
get_filename_component(CUDA_TOOLKIT_ROOT_DIR "${_sonde_torch}" DIRECTORY)
set(CUDA_NVCC_EXECUTABLE "${CUDAToolkit_NVCC_EXECUTABLE}")
set(CUDA_INCLUDE_DIRS "${CUDA_TOOLKIT_ROOT_DIR}/include")
set(CUDA_LIBRARIES "${CUDA_TOOLKIT_ROOT_DIR}/lib64/libcudart.so")
set(C10_CUDA_LIBRARY "${CUDA_TOOLKIT_ROOT_DIR}/lib64/libc10_cuda.so")
set(TORCH_CUDA_LIBRARIES "${C10_CUDA_LIBRARY}")
list(APPEND TORCH_LIBRARIES ${TORCH_CUDA_LIBRARIES})

if(NOT TARGET c10_cuda)
  foreach(_sonde_target c10_cuda torch_cuda torch::cudart caffe2::cuda caffe2::cublas
      caffe2::curand)
    add_library(${_sonde_target} INTERFACE IMPORTED)
    set_target_properties(${_sonde_target} PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${CUDA_INCLUDE_DIRS}"
      INTERFACE_LINK_LIBRARIES "${C10_CUDA_LIBRARY}")
  endforeach()
  set_property(TARGET torch APPEND PROPERTY INTERFACE_LINK_LIBRARIES c10_cuda)
endif()
