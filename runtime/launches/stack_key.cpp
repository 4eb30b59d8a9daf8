// Unwinding a stack takes longer than a launch does. So it is done once, and after that the stack
// is recognised by the return addresses that it still holds in the same places.
#include "runtime/launches/stack_key.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <vector>

#include "runtime/agent/arch/arch.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/python.h"
#include "runtime/launches/per_thread.h"

namespace sonde::launches {
namespace {

constexpr std::uint64_t deepest_stack = std::uint64_t{64} << 20U;

struct ReturnSlot {
  std::uint64_t place;
  std::uint64_t address;
};

struct Unwound {
  std::uint64_t sp = 0;
  std::uint64_t key = 0;
  std::vector<ReturnSlot> slots;  // innermost first
  bool recognisable = true;
  bool is_on_threads_stack = false;  // and not on a fiber's, whose end may have moved
};

struct Bucket {
  std::array<Unwound, 8> stacks;
  std::size_t next = 0;
  std::size_t last_found = 0;
};

struct Unwounds {
  Unwounds() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    void* start = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &start, &size);
    // With no limit on the main thread's, its range takes in whatever is mapped later.
    stack_size = std::min(size, deepest_stack);
    stack_start = reinterpret_cast<std::uint64_t>(start) + size - stack_size;
    pthread_attr_destroy(&attributes);
  }

  std::uint64_t stack_start = 0;
  std::size_t stack_size = 0;
  std::array<Bucket, 512> buckets;
};

constexpr std::uint64_t scrambler = 0x9e3779b97f4a7c15U;

void mix(std::uint64_t& key, std::uint64_t word) {
  key = (key ^ word) * scrambler;
  key ^= key >> 32U;
}

template <class T = std::uint64_t>
T load(std::uint64_t base, cpython::Offset offset = {}) {
  T value{};
  std::memcpy(&value, reinterpret_cast<const char*>(base) + offset,  // NOLINT(*to-ptr)
              sizeof value);
  return value;
}

Unwound unwind_from(std::uint64_t sp) {
  Unwound unwound{.sp = sp};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* into) {
        Unwound& stack = *static_cast<Unwound*>(into);
        const ReturnSlot slot{agent::arch::return_address_slot(_Unwind_GetCFA(frame)),
                              _Unwind_GetIP(frame)};
        if (slot.address == 0 || (slot.place < stack.sp && stack.slots.empty())) {
          return _URC_NO_REASON;
        }
        mix(stack.key, slot.address);
        // A signal's frame, or a move to another stack, doesn't look like a call.
        stack.recognisable = stack.recognisable && slot.place - stack.sp < deepest_stack &&
                             load(slot.place) == slot.address;
        stack.slots.push_back(slot);
        return _URC_NO_REASON;
      },
      &unwound);
  return unwound;
}

bool is_current(const Unwound& unwound, std::uint64_t sp) {
  if (unwound.sp != sp) return false;
  if (!unwound.is_on_threads_stack) {
    // Each address that matches shows that the stack reaches as far as the next.
    return std::ranges::all_of(
        unwound.slots, [](const ReturnSlot& slot) { return load(slot.place) == slot.address; });
  }
  std::uint64_t difference = 0;
#pragma GCC unroll 4
  for (const ReturnSlot& slot : unwound.slots) difference |= load(slot.place) ^ slot.address;
  return difference == 0;
}

[[gnu::noinline]] std::uint64_t learn(Unwounds& known, Bucket& bucket, std::uint64_t sp) {
  Unwound unwound = unwind_from(sp);
  const std::uint64_t key = unwound.key;
  unwound.is_on_threads_stack = std::ranges::all_of(unwound.slots, [&](const ReturnSlot& slot) {
    return slot.place - known.stack_start < known.stack_size;
  });
  if (unwound.recognisable)
    bucket.stacks[bucket.next++ % bucket.stacks.size()] = std::move(unwound);
  return key;
}

std::uint64_t key_of_native_frames(std::uint64_t sp, const void* kernel) {
  auto& known = own<Unwounds>();
  std::uint64_t index = sp;
  mix(index, reinterpret_cast<std::uint64_t>(kernel));
  Bucket& bucket = known.buckets[index % known.buckets.size()];
  for (std::size_t tried = 0; tried < bucket.stacks.size(); ++tried) {
    const std::size_t at = (bucket.last_found + tried) % bucket.stacks.size();
    if (!is_current(bucket.stacks[at], sp)) continue;
    bucket.last_found = at;
    return bucket.stacks[at].key;
  }
  return learn(known, bucket, sp);
}

// A thread's own frames stand still while it is in C, so they are read directly, with no GIL.
struct OwnMemory {
  template <class T = std::uint64_t>
  static T read(std::uint64_t base, cpython::Offset offset) {
    return load<T>(base, offset);
  }
};

// Another thread's frames may be freed at any moment. What can't be read is 0.
struct UnsteadyMemory {
  template <class T = std::uint64_t>
  static T read(std::uint64_t base, cpython::Offset offset) {
    T value{};
    const iovec into{&value, sizeof value};
    const iovec from{reinterpret_cast<char*>(base) + offset, sizeof value};  // NOLINT(*to-ptr)
    return process_vm_readv(getpid(), &into, 1, &from, 1, 0) == sizeof value ? value : T{};
  }
};

// Not an optional, which GCC returns through memory in a way that stalls the processor.
constexpr std::uint64_t unknown_state = UINT64_MAX;

// 0 in a thread that has run no Python.
std::uint64_t own_thread_state() {
  if (!agent::python::is_running()) return 0;
  static auto* const own_state =
      reinterpret_cast<std::uint64_t (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  return own_state != nullptr ? own_state() : unknown_state;
}

template <class Memory>
std::uint64_t key_of_python_frames(std::uint64_t state, std::size_t most_frames) {
  const cpython::Layout& at = agent::python::api.layout;
  std::uint64_t frame = cpython::present(at.thread.frame)
                            ? Memory::read(state, at.thread.frame)
                            : Memory::read(Memory::read(state, at.thread.cframe), at.cframe.frame);
  // Only the sum waits for the frame before, so the processor reads several at once.
  std::uint64_t sum = 0;
  for (; frame != 0 && most_frames-- > 0; frame = Memory::read(frame, at.frame.previous)) {
    if (cpython::present(at.frame.first_shim_owner) &&
        Memory::template read<std::uint8_t>(frame, at.frame.owner) >= at.frame.first_shim_owner) {
      continue;
    }
    const std::uint64_t code = Memory::read(frame, at.frame.code) & ~at.frame.reference_tag_bits;
    const std::uint64_t place =
        cpython::present(at.frame.instruction)
            ? Memory::read(frame, at.frame.instruction)
            : Memory::template read<std::uint32_t>(frame, at.frame.instruction_index);
    // Code that is freed can leave its address to other code.
    const std::uint64_t source = Memory::read(code, at.code.file) +
                                 Memory::template read<std::uint32_t>(code, at.code.first_line);
    sum = (std::rotl(sum, 29) ^ (place + std::rotl(code, 21) + std::rotl(source, 42))) * scrambler;
  }
  return sum;
}

// PyTorch's number for the backward pass that this thread is running, or -1.
int current_backward_pass() {
  using Ask = int (*)();
  static thread_local const Ask ask = [] {
    void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    void* found = library != nullptr
                      ? dlsym(library, "_ZN5torch8autograd25get_current_graph_task_idEv")
                      : nullptr;
    if (found == nullptr) dlerror();  // NOLINT(concurrency-mt-unsafe): the miss was ours
    return reinterpret_cast<Ask>(found);
  }();
  return ask != nullptr ? ask() : -1;
}

}  // namespace

// PyTorch runs a GPU's backward pass on a thread of its own, while the caller waits. The caller is
// taken to be the thread that last launched a kernel outside one, and Sonde checks that it is.
BackwardCall backward_call() {
  constexpr std::size_t most_frames = 200;
  static constinit std::atomic<std::uint64_t> latest_launcher = 0;
  static thread_local int known_pass = -1;
  static thread_local BackwardCall known;
  const int pass = current_backward_pass();
  if (pass >= 0 && pass == known_pass) return known;
  const std::uint64_t state = own_thread_state();
  if (state == unknown_state) return {};
  if (pass < 0 && state != 0) latest_launcher.store(state, std::memory_order_relaxed);
  const std::uint64_t caller = latest_launcher.load(std::memory_order_relaxed);
  if (pass < 0 || caller == 0 || caller == state) return {};
  known_pass = pass;
  return known = {caller, key_of_python_frames<UnsteadyMemory>(caller, most_frames)};
}

[[gnu::noinline]] std::uint64_t key_of_stack(const void* kernel, std::uint64_t callers_key) {
  const auto sp = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  std::uint64_t key = key_of_native_frames(sp, kernel);
  const std::uint64_t state = own_thread_state();
  if (state == unknown_state) return 0;
  mix(key, callers_key);
  if (state != 0) mix(key, key_of_python_frames<OwnMemory>(state, SIZE_MAX));
  return std::max<std::uint64_t>(key, 1);
}

}  // namespace sonde::launches
