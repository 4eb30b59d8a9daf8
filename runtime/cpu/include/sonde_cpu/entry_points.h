// What compiled kernels call in the runtime. Built programs depend on every layout here.
#pragma once

#include "../driver_types.h"

#define SONDE_CPU_PER_THREAD __thread __attribute__((tls_model("initial-exec")))

namespace sonde_cpu {

// Shared with a loop that runs one row of a block's threads back to back.
struct Row {
  unsigned int end;  // one past the last threadIdx.x; drops to 0 once any thread has had to wait
  int* current;      // the running thread's linear index
};

struct Kernel {
  const char* name;
  const void* address;  // null if the launch names overloads, or a template to deduce
  void* closure;
  void (*run_thread)(void* closure);
  void (*run_row)(void* closure, Row* row);  // optional: the same, inlined into a loop
  void* (*allocate_shared)();                // gives this host thread the module's __shared__ data
  int warp_size;
  bool is_checkable;  // its accesses can be checked
};

struct Config {
  Config(dim3 grid_size, dim3 block_size, size_t dynamic_bytes = 0, cudaStream_t queue = nullptr)
      : grid(grid_size), block(block_size), shared_bytes(dynamic_bytes), stream(queue) {}

  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
  bool cooperative = false;
};

// The caller's place in the source, when it is a default argument.
struct Place {
  const char* file;
  long line;
};
#define SONDE_CPU_HERE ::sonde_cpu::Place sonde_cpu_place = {__builtin_FILE(), __builtin_LINE()}

enum class WarpOperation : int {
  sync,
  shuffle,
  ballot,
  match,
  add,
  min_signed,
  max_signed,
  bit_and,
  bit_or,
  bit_xor,
};

using Lanes = unsigned long long;
using LaunchByAddress = cudaError_t (*)(const void* kernel, const char* name, const Config& config,
                                        void** arguments);

}  // namespace sonde_cpu

extern "C" {

extern SONDE_CPU_PER_THREAD void* sonde_cpu_dynamic_shared;

cudaError_t sonde_cpu_launch(const sonde_cpu::Kernel* kernel, const sonde_cpu::Config* config);
// Tells a check of an argument of the next launch. `signature` ends in the argument's type.
void sonde_cpu_argument(int index, const void* value, size_t size, const char* signature) noexcept;
// In a stream that is being captured, this takes a launch's place. It copies the closure.
bool sonde_cpu_is_capturing(cudaStream_t stream);
cudaError_t sonde_cpu_capture_launch(const sonde_cpu::Kernel* kernel,
                                     const sonde_cpu::Config* config, size_t closure_size);
// The bytes themselves or, in such a stream, a copy that lives as long as the next launch's graph.
void* sonde_cpu_keep(cudaStream_t stream, const void* bytes, size_t size);
// Gives that launch's node the kernel's parameters. The list ends with null.
void sonde_cpu_keep_parameters(cudaStream_t stream, const void* const* values, const size_t* sizes);
// Captures a framework's own operator. `release` is called when no graph has it any more.
cudaError_t sonde_cpu_capture_work(cudaStream_t stream, const char* name, void* data,
                                   cudaError_t (*work)(void* data, cudaStream_t stream),
                                   void (*release)(void* data));
void sonde_cpu_remember_kernel(const void* kernel, const char* name,
                               sonde_cpu::LaunchByAddress launch);
void sonde_cpu_remember_symbol(const void* symbol, size_t size);
// Lets the host use the allocation around `address` from now on, as Thrust's references do.
void sonde_cpu_expose(const volatile void* address) noexcept;
// The width that device properties report.
void sonde_cpu_set_warp_size(int lanes);
bool sonde_cpu_on_device() noexcept;

// Returns how many threads voted, in the low half, and how many took part, in the high half.
unsigned int sonde_cpu_block_barrier(int vote, sonde_cpu::Place place) noexcept;
// Among `count` threads from the linear index `first`.
void sonde_cpu_range_barrier(unsigned int first, unsigned int count,
                             sonde_cpu::Place place) noexcept;
void sonde_cpu_grid_barrier(sonde_cpu::Place place) noexcept;
bool sonde_cpu_is_cooperative() noexcept;
// The thread leaves early on purpose, so a check does not expect it at later barriers.
void sonde_cpu_excuse() noexcept;
[[noreturn]] void sonde_cpu_exit_thread() noexcept;

// Meets the lanes of `mask`, or, `converged`, whichever lanes come by the same path.
unsigned long long sonde_cpu_warp(sonde_cpu::WarpOperation operation, sonde_cpu::Lanes mask,
                                  unsigned long long value, int source,
                                  sonde_cpu::Place place) noexcept;
unsigned long long sonde_cpu_converged_warp(sonde_cpu::WarpOperation operation,
                                            unsigned long long value, int source,
                                            sonde_cpu::Place place) noexcept;

// One pointer for each thread of the block, through which collectives reach each other's values.
void** sonde_cpu_slots() noexcept;

// The thread may be waiting for another to change something: lets the others run now and then.
void sonde_cpu_poll() noexcept;
void sonde_cpu_fence() noexcept;
void sonde_cpu_block_fence() noexcept;
// Says that the next launch's closure can be copied, and its kernel replayed.
void sonde_cpu_note_closure(const void* closure, size_t size) noexcept;
long long sonde_cpu_clock() noexcept;
[[noreturn]] void sonde_cpu_trap(const char* what, sonde_cpu::Place place) noexcept;
}
