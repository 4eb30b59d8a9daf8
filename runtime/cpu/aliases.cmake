# The vendors' many header names, each of which is one of ours.
function(sonde_header_aliases header)
  foreach(alias ${ARGN})
    string(REGEX REPLACE "[^/]+/" "../" up ${alias})
    string(REGEX REPLACE "[^/]+$" "" up "${up}")
    file(CONFIGURE OUTPUT ${home}/include/${alias} CONTENT "#include \"${up}${header}\"\n")
  endforeach()
endfunction()

function(sonde_header_family header folder extension)
  list(TRANSFORM ARGN REPLACE "^.+$" "${folder}/\\0.${extension}" OUTPUT_VARIABLE aliases)
  sonde_header_aliases(${header} ${aliases})
endfunction()

sonde_header_aliases(cuda_runtime.h
  builtin_types.h common_functions.h cuda_device_runtime_api.h cuda_profiler_api.h
  device_atomic_functions.h device_functions.h device_types.h driver_functions.h host_defines.h
  math_functions.h sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h
  sm_32_atomic_functions.h sm_32_intrinsics.h sm_35_atomic_functions.h sm_60_atomic_functions.h
  sm_35_intrinsics.h host_config.h device_double_functions.h surface_indirect_functions.h
  texture_indirect_functions.h sm_61_intrinsics.h crt/host_defines.h
  crt/common_functions.h crt/device_functions.h crt/host_config.h crt/math_functions.h cuda_stdint.h
  channel_descriptor.h cuda_texture_types.h
  surface_functions.h surface_types.h texture_fetch_functions.h texture_types.h)
sonde_header_aliases(cuda_fp16.h cuda_fp16.hpp hip/hip_fp16.h)
sonde_header_aliases(cuda_bf16.h cuda_bf16.hpp)
sonde_header_aliases(hip/hip_bf16.h hip/hip_bfloat16.h)
sonde_header_family(hip/hip_runtime.h hip h
  device_functions hip_common hip_ext hip_texture_types hip_vector_types math_functions)
sonde_header_aliases(cooperative_groups.h
  cooperative_groups/memcpy_async.h cooperative_groups/reduce.h cooperative_groups/scan.h
  hip/hip_cooperative_groups.h)

set(cub_headers
  config util_allocator util_arch util_debug util_device util_macro util_math util_namespace
  util_cpp_dialect util_ptx util_type version detail/uninitialized_copy
  thread/thread_load thread/thread_operators thread/thread_reduce thread/thread_store
  thread/thread_scan thread/thread_search thread/thread_sort
  block/block_adjacent_difference block/block_discontinuity block/block_exchange
  block/block_histogram block/block_load block/block_merge_sort block/block_radix_rank
  block/block_radix_sort block/block_raking_layout block/block_reduce block/block_run_length_decode
  block/block_scan block/block_shuffle block/block_store block/radix_rank_sort_operations
  warp/warp_exchange warp/warp_load warp/warp_merge_sort warp/warp_reduce warp/warp_scan
  warp/warp_store
  device/device_adjacent_difference device/device_for device/device_histogram
  device/device_partition device/device_merge_sort device/device_radix_sort device/device_reduce
  device/device_run_length_encode device/device_scan device/device_segmented_radix_sort
  device/device_segmented_reduce device/device_segmented_sort device/device_select
  device/device_copy device/device_memcpy device/device_merge device/device_transform
  iterator/arg_index_input_iterator iterator/cache_modified_input_iterator iterator/cache_modified_output_iterator
  iterator/constant_input_iterator iterator/counting_input_iterator
  iterator/discard_output_iterator iterator/transform_input_iterator)
sonde_header_family(cub/cub.cuh cub cuh ${cub_headers})
sonde_header_family(cub/cub.cuh hipcub hpp hipcub ${cub_headers})

sonde_header_family(sonde_cpu/thrust.h thrust h
  adjacent_difference advance binary_search copy count device_free device_malloc device_ptr
  device_reference device_vector distance equal execution_policy extrema fill find for_each
  functional gather generate host_vector inner_product logical memory merge mismatch pair partition
  random reduce remove replace reverse scan scatter sequence set_operations sort swap system_error
  tabulate transform transform_reduce transform_scan tuple unique version
  addressof device_allocator device_delete device_malloc_allocator device_new universal_allocator
  universal_ptr universal_vector iterator/iterator_categories system/cuda/config
  shuffle uninitialized_copy uninitialized_fill zip_function
  detail/config detail/raw_pointer_cast detail/raw_reference_cast detail/type_traits
  iterator/transform_output_iterator
  iterator/constant_iterator iterator/counting_iterator iterator/discard_iterator
  iterator/iterator_traits iterator/permutation_iterator iterator/reverse_iterator
  iterator/transform_iterator iterator/zip_iterator
  random/linear_congruential_engine random/normal_distribution random/uniform_int_distribution
  random/uniform_real_distribution
  system/cuda/error system/cuda/execution_policy system/hip/execution_policy)

set(standard_headers
  array cassert cfloat climits cmath complex cstddef cstdint functional limits tuple type_traits
  utility algorithm bit cstdlib cstring initializer_list iterator numeric ratio
  bitset ccomplex chrono concepts ctime memory numbers optional span variant version)
list(TRANSFORM standard_headers PREPEND cuda/std/)
sonde_header_aliases(sonde_cpu/standard.h ${standard_headers})
sonde_header_aliases(sonde_cpu/extensions.h
  cuda/bit cuda/cmath cuda/functional cuda/numeric cuda/stream_ref cuda/type_traits cuda/version)
sonde_header_aliases(cuda.h cudaProfiler.h cudaTypedefs.h)
sonde_header_aliases(mma.h crt/mma.h)
sonde_header_aliases(sonde_cpu/atomic_types.h cuda/atomic cuda/std/atomic)
sonde_header_aliases(sonde_cpu/pipelines.h
  cuda/barrier cuda/latch cuda/pipeline cuda/semaphore cuda/std/barrier cuda/std/latch
  cuda/std/semaphore cuda_awbarrier.h cuda_awbarrier_primitives.h cuda_pipeline.h
  cuda_pipeline_primitives.h)
sonde_header_aliases(cublas_v2.h cublas_api.h)
sonde_header_aliases(curand_kernel.h curand_philox4x32_x.h curand_globals.h curand_lognormal.h
  curand_mrg32k3a.h curand_normal.h curand_poisson.h curand_uniform.h)
sonde_header_aliases(nvToolsExt.h
  nvToolsExtCuda.h nvToolsExtCudaRt.h nvtx3/nvToolsExt.h nvtx3/nvToolsExtCuda.h nvtx3/nvToolsExtCudaRt.h)

sonde_header_aliases(sonde_cpu/absent.h
  cuda_gl_interop.h cuda_fp4.h cuda_fp6.h cuda_occupancy.h cuda/annotated_ptr cuda/ptx cublasXt.h
  curand_mtgp32.h curand_mtgp32_host.h cusolver_common.h
  cudnn.h cufft.h cufftXt.h cusolverDn.h cusolverSp.h cusparse.h
  cusparse_v2.h cutensor.h nccl.h npp.h nvjpeg.h
  hip/hiprtc.h hipblas.h hipblas/hipblas.h hipfft/hipfft.h hiprand/hiprand.h
  hiprand/hiprand_kernel.h hipsolver/hipsolver.h hipsparse/hipsparse.h miopen/miopen.h rccl/rccl.h
  rocblas/rocblas.h rocfft/rocfft.h rocrand/rocrand.h rocrand/rocrand_kernel.h
  rocsolver/rocsolver.h rocsparse/rocsparse.h rocwmma/rocwmma.hpp)
