// The functions of CUDA's driver and of HIP's runtime that launch a kernel, wait for one or name
// one, and those that compile one.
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

// Each has a null stream of its own, and a wait for the whole GPU covers only the current one.
std::uint64_t current_context(const Real& caller) {
  // A look-up that fails is slow, so it is made once.
  std::uint64_t context = 0;
  if (caller.name().starts_with("cu")) {
    static constinit Real get("cuCtxGetCurrent");
    static const bool exists = get.address() != nullptr;
    if (exists) get(&context);
    return context;
  }
  static constinit Real get("hipGetDevice");
  static const bool exists = get.address() != nullptr;
  int device = 0;
  if (exists) get(&device);
  return static_cast<std::uint64_t>(device);
}

Stream as_meant(const Real& real, Stream stream) {
  constexpr Stream per_thread_stream = 2;
  const bool is_twin = real.name().ends_with("_ptsz") || real.name().ends_with("_spt");
  return stream == 0 && is_twin ? per_thread_stream : stream;
}

// Launches that the program has waited for have finished, and can't be the kernel that faults.
int wait_for(Real& real, std::uint64_t context, Stream stream, std::uintptr_t argument) {
  if (context == 0) context = current_context(real);
  const std::uint64_t number = begin_wait();
  const int status = real(argument);
  if (status == 0) note_wait(number, context, as_meant(real, stream));
  return status;
}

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
  if (&streams == &hip)
    call.kind = name.find("Module") != std::string_view::npos || name.starts_with("hipDrv")
                    ? HandleKind::hip_function
                    : HandleKind::hip_stub;
  call.stream = as_meant(real, call.stream);
  call.context = current_context(real);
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
  constexpr int first_with_context = 13000;
  constexpr int first_unknown = 14000;  // it may give these names to other signatures
  const int status = real(name, address, version, flags, outcome);
  if (status != 0 || version >= first_unknown) return status;
  std::string symbol = name;
  if (symbol == "cuGetProcAddress" && version >= first_with_outcome) symbol += "_v2";
  if (symbol == "cuCtxSynchronize" && version >= first_with_context) symbol += "_v2";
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
    return launch(real_##name, {kernel, {gx, gy, gz}, {bx, by, bz}, stream, values}, kernel, gx, \
                  gy, gz, bx, by, bz, shared, stream, values, extra);                            \
  }
#define SONDE_COOPERATIVE(name)                                                                  \
  name(void* kernel, SONDE_SIZES, unsigned shared, Stream stream, void** values) {               \
    return launch(real_##name, {kernel, {gx, gy, gz}, {bx, by, bz}, stream, values}, kernel, gx, \
                  gy, gz, bx, by, bz, shared, stream, values);                                   \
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
    return launch(real_##name, {kernel, how->grid, how->block, how->stream, values}, how, kernel, \
                  values, extra);                                                                 \
  }
#define SONDE_GRAPH(name)                                          \
  name(void* graph, Stream stream) {                               \
    return launch(real_##name, {.stream = stream}, graph, stream); \
  }
#define SONDE_WAIT_FOR_STREAM(name)                  \
  name(Stream stream) {                              \
    return wait_for(real_##name, 0, stream, stream); \
  }
#define SONDE_WAIT_FOR_GPU(name)                     \
  name() {                                           \
    return wait_for(real_##name, 0, all_streams, 0); \
  }
#define SONDE_WAIT_FOR_CONTEXT(name)                             \
  name(std::uintptr_t context) {                                 \
    return wait_for(real_##name, context, all_streams, context); \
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
  each(cuStreamSynchronize, SONDE_WAIT_FOR_STREAM) \
  each(cuStreamSynchronize_ptsz, SONDE_WAIT_FOR_STREAM) \
  each(cuCtxSynchronize, SONDE_WAIT_FOR_GPU) \
  each(cuCtxSynchronize_v2, SONDE_WAIT_FOR_CONTEXT) \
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
  each(hipStreamSynchronize, SONDE_WAIT_FOR_STREAM) \
  each(hipStreamSynchronize_spt, SONDE_WAIT_FOR_STREAM) \
  each(hipDeviceSynchronize, SONDE_WAIT_FOR_GPU) \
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

std::vector<Hook> all_hooks() {
#define SONDE_LIST(name, shape) {&real_##name, reinterpret_cast<void*>(name)},
  return {SONDE_HOOKS(SONDE_LIST)};
}
// NOLINTEND(*macro*,*identifier-naming,*reserved-identifier)

}  // namespace sonde::launches
