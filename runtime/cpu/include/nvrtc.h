// NVRTC for the CPU device: it compiles with `sonde cc`. C accepts this header too.
#pragma once

#include <stddef.h>

#define SONDE_CPU_NVRTC_ERRORS(X)             \
  X(OUT_OF_MEMORY, 1)                         \
  X(PROGRAM_CREATION_FAILURE, 2)              \
  X(INVALID_INPUT, 3)                         \
  X(INVALID_PROGRAM, 4)                       \
  X(INVALID_OPTION, 5)                        \
  X(COMPILATION, 6)                           \
  X(BUILTIN_OPERATION_FAILURE, 7)             \
  X(NO_NAME_EXPRESSIONS_AFTER_COMPILATION, 8) \
  X(NO_LOWERED_NAMES_BEFORE_COMPILATION, 9)   \
  X(NAME_EXPRESSION_NOT_VALID, 10)            \
  X(INTERNAL_ERROR, 11)

#define SONDE_CPU_NVRTC_ERROR(name, value) NVRTC_ERROR_##name = (value),
typedef enum { NVRTC_SUCCESS = 0, SONDE_CPU_NVRTC_ERRORS(SONDE_CPU_NVRTC_ERROR) } nvrtcResult;
#undef SONDE_CPU_NVRTC_ERROR

typedef struct _nvrtcProgram* nvrtcProgram;  // NOLINT(bugprone-reserved-identifier)

#ifdef __cplusplus
extern "C" {
#endif

const char* nvrtcGetErrorString(nvrtcResult result);
nvrtcResult nvrtcVersion(int* major, int* minor);
nvrtcResult nvrtcGetNumSupportedArchs(int* count);
nvrtcResult nvrtcGetSupportedArchs(int* architectures);

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int header_count, const char* const* headers,
                               const char* const* header_names);
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program);
nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* expression);
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char* const* options);
nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* expression, const char** name);

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size);
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log);
// All three kinds of output are the same text, which only the CPU device can load.
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size);
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* image);
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size);
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image);
nvrtcResult nvrtcGetLTOIRSize(nvrtcProgram program, size_t* size);
nvrtcResult nvrtcGetLTOIR(nvrtcProgram program, char* image);

#ifdef __cplusplus
}
#endif
