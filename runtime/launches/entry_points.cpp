// The functions of CUDA's driver and of HIP's runtime that launch a kernel or name one, and those
// that compile one.
#include <array>
#include <string>

#include "runtime/agent/support.h"
#include "runtime/launches/hooks.h"
#include "runtime/launches/kept_sources.h"
#include "runtime/launches/recorder.h"

namespace sonde::launches {
namespace {

using Stream = std::uintptr_t;

struct Streams {
  Real is_capturing;
  Real synchronize;
};

constinit Streams cuda{Real("cuStreamIsCapturing"), Real("cuStreamSynchronize")};
constinit Streams hip{Real("hipStreamIsCapturing"), Real("hipStreamSynchronize")};

struct Dim3 {
  unsigned x, y, z;
};

// How CUlaunchConfig begins, and both of HIP's, where `shared` or its padding fills eight bytes
// too.
struct Configuration {
  Size grid;
  Size block;
  unsigned shared;
  Stream stream;
};

template <class... Arguments>
[[gnu::always_inline]] inline int launch(Real& real, Call call, Arguments... arguments) {
  const std::string_view name = real.name();
  Streams& streams = name.starts_with("cu") ? cuda : hip;
  constexpr Stream per_thread_stream = 2;
  if (call.stream == 0 && (name.ends_with("_ptsz") || name.ends_with("_spt")))
    call.stream = per_thread_stream;
  // To wait for a stream that is being captured would spoil its graph.
  int capturing = 0;
  const bool follows =
      is_following() && streams.is_capturing(call.stream, &capturing) == 0 && capturing == 0;
  if (follows) streams.synchronize(call.stream);
  const Recording recording(call, follows);
  const int status = real(arguments...);
  const int outcome = follows && status == 0 ? streams.synchronize(call.stream) : 0;
  if (outcome != 0) recording.report_failure(outcome);
  return status;
}

int look_up_kernel(Real& real, void** kernel, void* module, const char* name) {
  const int status = real(kernel, module, name);
  if (status == 0) name_handle(*kernel, name);
  return status;
}

int get_entry_point(Real& real, const char* name, void** address, int version, std::uint64_t flags,
                    void* outcome) {
  constexpr std::uint64_t per_thread_flag = 2;
  constexpr int first_with_outcome = 12000;
  constexpr int first_unknown = 14000;  // it may give these names to other signatures
  const int status = real(name, address, version, flags, outcome);
  if (status != 0 || version >= first_unknown) return status;
  std::string symbol = name;
  if (symbol == "cuGetProcAddress" && version >= first_with_outcome) symbol += "_v2";
  if ((flags & per_thread_flag) != 0 && hook_named(symbol + "_ptsz").real != nullptr)
    symbol += "_ptsz";
  *address = wrap(symbol, *address);
  return status;
}

Size blocks_in(Size items, Size block) {
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    if (block[axis] != 0) items[axis] = (items[axis] + block[axis] - 1) / block[axis];
  }
  return items;
}

}  // namespace

// NOLINTBEGIN(*macro*,*identifier-naming,*reserved-identifier)
#define SONDE_SIZES unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz

#define SONDE_BY_SIZES(name)                                                                     \
  name(void* kernel, SONDE_SIZES, unsigned shared, Stream stream, void** values, void** extra) { \
    return launch(real_##name, {kernel, {gx, gy, gz}, {bx, by, bz}, stream}, kernel, gx, gy, gz, \
                  bx, by, bz, shared, stream, values, extra);                                    \
  }
#define SONDE_COOPERATIVE(name)                                                                  \
  name(void* kernel, SONDE_SIZES, unsigned shared, Stream stream, void** values) {               \
    return launch(real_##name, {kernel, {gx, gy, gz}, {bx, by, bz}, stream}, kernel, gx, gy, gz, \
                  bx, by, bz, shared, stream, values);                                           \
  }
#define SONDE_BY_WORK_ITEMS(name)                                                                 \
  name(void* kernel, SONDE_SIZES, std::size_t shared, Stream stream, void** values, void** extra, \
       void* start, void* stop, unsigned flags) {                                                 \
    return launch(real_##name,                                                                    \
                  {kernel, blocks_in({gx, gy, gz}, {bx, by, bz}), {bx, by, bz}, stream}, kernel,  \
                  gx, gy, gz, bx, by, bz, shared, stream, values, extra, start, stop, flags);     \
  }
#define SONDE_BY_DIM3(name)                                                                      \
  name(void* kernel, Dim3 g, Dim3 b, void** values, std::size_t shared, Stream stream) {         \
    return launch(real_##name, {kernel, {g.x, g.y, g.z}, {b.x, b.y, b.z}, stream}, kernel, g, b, \
                  values, shared, stream);                                                       \
  }
#define SONDE_BY_DIM3_WITH_EVENTS(name)                                                          \
  name(void* kernel, Dim3 g, Dim3 b, void** values, std::size_t shared, Stream stream,           \
       void* start, void* stop, int flags) {                                                     \
    return launch(real_##name, {kernel, {g.x, g.y, g.z}, {b.x, b.y, b.z}, stream}, kernel, g, b, \
                  values, shared, stream, start, stop, flags);                                   \
  }
#define SONDE_BY_CONFIGURATION(name)                                                              \
  name(const Configuration* how, void* kernel, void** values, void** extra) {                     \
    if (how == nullptr) return real_##name(how, kernel, values, extra);                           \
    return launch(real_##name, {kernel, how->grid, how->block, how->stream}, how, kernel, values, \
                  extra);                                                                         \
  }
#define SONDE_GRAPH(name)                                          \
  name(void* graph, Stream stream) {                               \
    return launch(real_##name, {.stream = stream}, graph, stream); \
  }
#define SONDE_KERNEL_BY_NAME(name)                            \
  name(void** kernel, void* module, const char* text) {       \
    return look_up_kernel(real_##name, kernel, module, text); \
  }
#define SONDE_KERNEL_FUNCTION(name)                           \
  name(void** function, void* kernel) {                       \
    const int status = real_##name(function, kernel);         \
    if (status == 0) name_handle(*function, name_of(kernel)); \
    return status;                                            \
  }
#define SONDE_REGISTRATION(name)                                                                 \
  name(void* module, void* kernel, char* device, const char* text, unsigned limit, void* thread, \
       void* block, void* size, void* grid, void* warp) {                                        \
    name_handle(kernel, text);                                                                   \
    return real_##name(module, kernel, device, text, limit, thread, block, size, grid, warp);    \
  }
#define SONDE_ENTRY_POINT(name)                                                             \
  name(const char* text, void** address, int version, std::uint64_t flags, void* outcome) { \
    return get_entry_point(real_##name, text, address, version, flags, outcome);            \
  }
#define SONDE_CREATE_PROGRAM(name)                                                                \
  name(void** program, const char* source, const char* text, int count,                           \
       const char* const* headers, const char* const* names) {                                    \
    return create_program(real_##name, __builtin_return_address(0), program, source, text, count, \
                          headers, names);                                                        \
  }
#define SONDE_COMPILE_PROGRAM(name)                                                            \
  name(void* program, int count, const char* const* options) {                                 \
    return compile_program(real_##name, __builtin_return_address(0), program, count, options); \
  }

// clang-format off
#define SONDE_HOOKS(each) \
  each(cuLaunchKernel, SONDE_BY_SIZES) \
  each(cuLaunchKernel_ptsz, SONDE_BY_SIZES) \
  each(cuLaunchKernelEx, SONDE_BY_CONFIGURATION) \
  each(cuLaunchKernelEx_ptsz, SONDE_BY_CONFIGURATION) \
  each(cuLaunchCooperativeKernel, SONDE_COOPERATIVE) \
  each(cuLaunchCooperativeKernel_ptsz, SONDE_COOPERATIVE) \
  each(cuGraphLaunch, SONDE_GRAPH) \
  each(cuGraphLaunch_ptsz, SONDE_GRAPH) \
  each(cuModuleGetFunction, SONDE_KERNEL_BY_NAME) \
  each(cuLibraryGetKernel, SONDE_KERNEL_BY_NAME) \
  each(cuKernelGetFunction, SONDE_KERNEL_FUNCTION) \
  each(cuGetProcAddress, SONDE_ENTRY_POINT) \
  each(cuGetProcAddress_v2, SONDE_ENTRY_POINT) \
  each(hipLaunchKernel, SONDE_BY_DIM3) \
  each(hipLaunchKernel_spt, SONDE_BY_DIM3) \
  each(hipLaunchCooperativeKernel, SONDE_BY_DIM3) \
  each(hipLaunchCooperativeKernel_spt, SONDE_BY_DIM3) \
  each(hipExtLaunchKernel, SONDE_BY_DIM3_WITH_EVENTS) \
  each(hipLaunchKernelExC, SONDE_BY_CONFIGURATION) \
  each(hipDrvLaunchKernelEx, SONDE_BY_CONFIGURATION) \
  each(hipModuleLaunchKernel, SONDE_BY_SIZES) \
  each(hipModuleLaunchCooperativeKernel, SONDE_COOPERATIVE) \
  each(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j, \
       SONDE_BY_WORK_ITEMS) \
  each(hipExtModuleLaunchKernel, SONDE_BY_WORK_ITEMS) \
  each(hipGraphLaunch, SONDE_GRAPH) \
  each(hipGraphLaunch_spt, SONDE_GRAPH) \
  each(hipModuleGetFunction, SONDE_KERNEL_BY_NAME) \
  each(__hipRegisterFunction, SONDE_REGISTRATION) \
  each(nvrtcCreateProgram, SONDE_CREATE_PROGRAM) \
  each(nvrtcCompileProgram, SONDE_COMPILE_PROGRAM) \
  each(hiprtcCreateProgram, SONDE_CREATE_PROGRAM) \
  each(hiprtcCompileProgram, SONDE_COMPILE_PROGRAM)
// clang-format on

#define SONDE_DEFINE(name, shape)           \
  static constinit Real real_##name(#name); \
  SONDE_EXPORT int shape(name)
SONDE_HOOKS(SONDE_DEFINE)

Hook hook_named(std::string_view wanted) {
#define SONDE_MATCH(name, shape) \
  if (wanted == #name) return {&real_##name, reinterpret_cast<void*>(name)};
  SONDE_HOOKS(SONDE_MATCH)
  return {};
}
// NOLINTEND(*macro*,*identifier-naming,*reserved-identifier)

}  // namespace sonde::launches
