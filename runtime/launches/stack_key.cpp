// Unwinding a stack takes longer than a launch does. So it is done once, and after that the stack
// is recognised by the return addresses that it still holds in the same places.
#include "runtime/launches/stack_key.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <array>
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
  for (const Unwound& each : bucket.stacks) {
    if (is_current(each, sp)) return each.key;
  }
  return learn(known, bucket, sp);
}

// This needs no GIL: a thread's own frames stand still while it is in C.
bool mix_python_frames(std::uint64_t& key) {
  if (!agent::python::is_running()) return true;
  static auto* const own_state =
      reinterpret_cast<std::uint64_t (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  if (own_state == nullptr) return false;
  const std::uint64_t state = own_state();
  if (state == 0) return true;
  const cpython::Layout& at = agent::python::api.layout;
  std::uint64_t frame = cpython::present(at.thread.frame)
                            ? load(state, at.thread.frame)
                            : load(load(state, at.thread.cframe), at.cframe.frame);
  // Only the sum waits for the frame before, so the processor reads several at once.
  std::uint64_t sum = 0;
  for (; frame != 0; frame = load(frame, at.frame.previous)) {
    if (cpython::present(at.frame.first_shim_owner) &&
        load<std::uint8_t>(frame, at.frame.owner) >= at.frame.first_shim_owner) {
      continue;
    }
    const std::uint64_t code = load(frame, at.frame.code) & ~at.frame.reference_tag_bits;
    const std::uint64_t place = cpython::present(at.frame.instruction)
                                    ? load(frame, at.frame.instruction)
                                    : load<std::uint32_t>(frame, at.frame.instruction_index);
    // Code that is freed can leave its address to other code.
    const std::uint64_t source =
        load(code, at.code.file) + load<std::uint32_t>(code, at.code.first_line);
    sum = (std::rotl(sum, 29) ^ (place + std::rotl(code, 21) + std::rotl(source, 42))) * scrambler;
  }
  mix(key, sum);
  return true;
}

}  // namespace

[[gnu::noinline]] std::optional<std::uint64_t> key_of_stack(const void* kernel) {
  const auto sp = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  std::uint64_t key = key_of_native_frames(sp, kernel);
  if (!mix_python_frames(key)) return std::nullopt;
  return std::max<std::uint64_t>(key, 1);
}

}  // namespace sonde::launches
