// Sharing between processes. As on a GPU that lacks it, each call fails, so a library that only has
// it as an option builds and runs. C accepts this header too.
#pragma once

#include "../driver_types.h"

#define CUDA_IPC_HANDLE_SIZE 64
#define cudaIpcMemLazyEnablePeerAccess 1

typedef struct cudaIpcMemHandle_st {
  char reserved[CUDA_IPC_HANDLE_SIZE];
} cudaIpcMemHandle_t;

typedef struct cudaIpcEventHandle_st {
  char reserved[CUDA_IPC_HANDLE_SIZE];
} cudaIpcEventHandle_t;

// X(name, parameters)
#define SONDE_CPU_IPC_CALLS(X)                                      \
  X(cudaIpcGetMemHandle, cudaIpcMemHandle_t*, void*)                \
  X(cudaIpcOpenMemHandle, void**, cudaIpcMemHandle_t, unsigned int) \
  X(cudaIpcCloseMemHandle, void*)                                   \
  X(cudaIpcGetEventHandle, cudaIpcEventHandle_t*, cudaEvent_t)      \
  X(cudaIpcOpenEventHandle, cudaEvent_t*, cudaIpcEventHandle_t)

#ifdef __cplusplus
extern "C" {
#endif

#define SONDE_CPU_DECLARE(name, ...) cudaError_t name(__VA_ARGS__);
SONDE_CPU_IPC_CALLS(SONDE_CPU_DECLARE)
#undef SONDE_CPU_DECLARE

#ifdef __cplusplus
}
#endif
