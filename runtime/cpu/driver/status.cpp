// Errors, the look-up of functions by name, and the functions that the CPU device refuses.
#include "driver/status.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>

namespace sonde_cpu::driver {
namespace {

struct ErrorText {
  CUresult result;
  const char* name;
  const char* message;
};

#define SONDE_CPU_TEXT(name, value, message) \
  ErrorText{CUDA_ERROR_##name, "CUDA_ERROR_" #name, message},
#define SONDE_CPU_BARE_TEXT(name, value) \
  ErrorText{CUDA_ERROR_##name, "CUDA_ERROR_" #name, "CUDA_ERROR_" #name},
constexpr std::array error_texts = {SONDE_CPU_DRIVER_ERRORS(SONDE_CPU_TEXT)
                                        SONDE_CPU_OTHER_DRIVER_ERRORS(SONDE_CPU_BARE_TEXT)
                                            ErrorText{CUDA_SUCCESS, "CUDA_SUCCESS", "no error"}};

CUresult give_text(int result, const char** text, const char* ErrorText::*part) {
  const auto* found = std::ranges::find(error_texts, result, &ErrorText::result);
  answer(text, nullptr);
  return found != error_texts.end() ? answer(text, found->*part) : CUDA_ERROR_INVALID_VALUE;
}

// From `version` on, a function's name means the symbol with this suffix, which takes other
// parameters than the one before. Newest first.
struct Revision {
  std::string_view name;
  int version;
  std::string_view suffix;
};

constexpr std::array revisions = {
    Revision{"cuCtxCreate", 12050, "_v4"},      Revision{"cuCtxCreate", 11040, "_v3"},
    Revision{"cuCtxGetDevice", 13000, "_v2"},   Revision{"cuCtxGetDevice", 0, ""},
    Revision{"cuCtxSynchronize", 13000, "_v2"}, Revision{"cuCtxSynchronize", 0, ""},
    Revision{"cuGetProcAddress", 12000, "_v2"}, Revision{"cuGetProcAddress", 0, ""},
    Revision{"cuLaunchHostFunc", 13010, "_v2"}, Revision{"cuStreamGetCtx", 12050, "_v2"}};

void* own_symbol(const std::string& name) {
  static void* const library = [] {
    Dl_info info{};
    dladdr(error_texts.data(), &info);
    return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  return name.starts_with("cu") && !name.starts_with("cuda") ? dlsym(library, name.c_str())
                                                             : nullptr;
}

void* function_named(const std::string& name, int version) {
  for (const Revision& revision : revisions) {
    if (revision.name == name && version >= revision.version)
      return own_symbol(name + std::string(revision.suffix));
  }
  void* const second = own_symbol(name + "_v2");
  return second != nullptr ? second : own_symbol(name);
}

}  // namespace

CUresult result_of(cudaError_t error) {
  // The runtime API's last error is not the driver's to set.
  if (error != cudaSuccess) cudaGetLastError();
  switch (error) {
    case cudaErrorInvalidConfiguration:
    case cudaErrorInvalidPitchValue:
    case cudaErrorInvalidHostPointer:
    case cudaErrorInvalidDevicePointer:
    case cudaErrorInvalidMemcpyDirection:
      return CUDA_ERROR_INVALID_VALUE;
    case cudaErrorInvalidDeviceFunction:
      return CUDA_ERROR_INVALID_HANDLE;
    default:
      return static_cast<CUresult>(error);
  }
}

CUresult refuse(CUresult result, const std::string& why) {
  std::fprintf(stderr, "sonde: %s\n", why.c_str());
  return result;
}

}  // namespace sonde_cpu::driver

using namespace sonde_cpu::driver;

CUresult cuGetErrorName(CUresult result, const char** name) {
  return give_text(result, name, &ErrorText::name);
}

CUresult cuGetErrorString(CUresult result, const char** message) {
  return give_text(result, message, &ErrorText::message);
}

CUresult cuGetProcAddress(const char* name, void** function, int version, uint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *function = function_named(name, version);
  answer(status,
         *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  return CUDA_SUCCESS;
}

#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char* name, void** function, int version,
                                     uint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

// NVIDIA's runtime library asks for these, and they are not documented.
extern "C" CUresult cuGetExportTable() {
  return refuse(CUDA_ERROR_NOT_SUPPORTED,
                "NVIDIA's own CUDA runtime library can't start on the CPU device. Use the driver "
                "API, or build the code that calls the runtime API with sonde cc.");
}

#define SONDE_CPU_WITHOUT_VIRTUAL_MEMORY(name, ...)                                          \
  CUresult name(__VA_ARGS__) {                                                               \
    return refuse(CUDA_ERROR_NOT_SUPPORTED,                                                  \
                  #name " can't run on the CPU device, which does without virtual memory."); \
  }
SONDE_CPU_VIRTUAL_MEMORY_CALLS(SONDE_CPU_WITHOUT_VIRTUAL_MEMORY)

// PyCUDA links to each of these, so they must exist.
#define SONDE_CPU_REFUSED(name, what)                                                  \
  extern "C" CUresult name() {                                                         \
    return refuse(CUDA_ERROR_NOT_SUPPORTED,                                            \
                  #name " can't run on the CPU device, which does without " what "."); \
  }
#define SONDE_CPU_TEXTURE(name) SONDE_CPU_REFUSED(name, "textures, surfaces and their arrays")
#define SONDE_CPU_IPC(name) SONDE_CPU_REFUSED(name, "sharing between processes")

// clang-format off
SONDE_CPU_TEXTURE(cuArray3DCreate_v2) SONDE_CPU_TEXTURE(cuArray3DGetDescriptor_v2)
SONDE_CPU_TEXTURE(cuArrayCreate_v2) SONDE_CPU_TEXTURE(cuArrayDestroy)
SONDE_CPU_TEXTURE(cuArrayGetDescriptor_v2) SONDE_CPU_TEXTURE(cuMemcpyAtoA_v2)
SONDE_CPU_TEXTURE(cuMemcpyAtoD_v2) SONDE_CPU_TEXTURE(cuMemcpyAtoH_v2)
SONDE_CPU_TEXTURE(cuMemcpyDtoA_v2) SONDE_CPU_TEXTURE(cuMemcpyHtoA_v2)
SONDE_CPU_TEXTURE(cuModuleGetSurfRef) SONDE_CPU_TEXTURE(cuModuleGetTexRef)
SONDE_CPU_TEXTURE(cuParamSetTexRef) SONDE_CPU_TEXTURE(cuSurfRefGetArray)
SONDE_CPU_TEXTURE(cuSurfRefSetArray) SONDE_CPU_TEXTURE(cuTexRefCreate)
SONDE_CPU_TEXTURE(cuTexRefDestroy) SONDE_CPU_TEXTURE(cuTexRefGetAddressMode)
SONDE_CPU_TEXTURE(cuTexRefGetAddress_v2) SONDE_CPU_TEXTURE(cuTexRefGetArray)
SONDE_CPU_TEXTURE(cuTexRefGetFilterMode) SONDE_CPU_TEXTURE(cuTexRefGetFlags)
SONDE_CPU_TEXTURE(cuTexRefGetFormat) SONDE_CPU_TEXTURE(cuTexRefSetAddress2D_v3)
SONDE_CPU_TEXTURE(cuTexRefSetAddressMode) SONDE_CPU_TEXTURE(cuTexRefSetAddress_v2)
SONDE_CPU_TEXTURE(cuTexRefSetArray) SONDE_CPU_TEXTURE(cuTexRefSetFilterMode)
SONDE_CPU_TEXTURE(cuTexRefSetFlags) SONDE_CPU_TEXTURE(cuTexRefSetFormat)
SONDE_CPU_IPC(cuIpcCloseMemHandle) SONDE_CPU_IPC(cuIpcGetEventHandle)
SONDE_CPU_IPC(cuIpcGetMemHandle) SONDE_CPU_IPC(cuIpcOpenEventHandle)
SONDE_CPU_IPC(cuIpcOpenMemHandle_v2)
SONDE_CPU_REFUSED(cuMemcpy3DPeer, "a second device")
SONDE_CPU_REFUSED(cuMemcpy3DPeerAsync, "a second device")
SONDE_CPU_REFUSED(cuProfilerInitialize, "a profiler")
    // clang-format on
