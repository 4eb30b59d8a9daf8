#include <cstdio>

#include "api/status.h"

#define SONDE_CPU_WITHOUT_IPC(name, ...)                                                        \
  cudaError_t name(__VA_ARGS__) {                                                               \
    std::fputs("sonde: " #name                                                                  \
               " can't run on the CPU device, which does without sharing between processes.\n", \
               stderr);                                                                         \
    return sonde_cpu::noted(cudaErrorNotSupported);                                             \
  }
SONDE_CPU_IPC_CALLS(SONDE_CPU_WITHOUT_IPC)
#undef SONDE_CPU_WITHOUT_IPC
