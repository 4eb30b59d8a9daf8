// What kernels and hooks call. Host code may call the device's functions too, and is then a warp
// and a block of one.
#include "sonde_cpu/entry_points.h"

#include <cpuid.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "check/host.h"
#include "check/tensors.h"
#include "check/user_sites.h"
#include "engine/block.h"
#include "engine/conditions.h"
#include "engine/context.h"
#include "engine/debugger.h"
#include "engine/options.h"
#include "engine/text.h"
#include "replay/launches.h"

using sonde_cpu::Block;
using sonde_cpu::Lanes;
using sonde_cpu::Place;
using sonde_cpu::Registers;
using sonde_cpu::WarpOperation;

namespace {

bool has_xsave() noexcept {
  unsigned int a = 0;
  unsigned int b = 0;
  unsigned int c = 0;
  unsigned int d = 0;
  return __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_OSXSAVE) != 0;
}

unsigned long long meet_warp(const Block::WarpRequest& request, Place place) {
  if (sonde_cpu_running != nullptr) return sonde_cpu_running->meet_warp(request, place);
  if (request.operation == WarpOperation::ballot) return request.value != 0 ? 1 : 0;
  return request.operation == WarpOperation::match ? 1 : request.value;
}

}  // namespace

extern "C" {

bool sonde_cpu_has_xsave = has_xsave();

[[noreturn]] void __assert_fail(const char* condition, const char* file, unsigned int line,
                                const char* function) noexcept;

const sonde_cpu::abi::Context* sonde_cpu_end_thread() {
  return sonde_cpu_running->end_thread();
}

void sonde_cpu_park_at_site(const Registers* registers, const void* vectors,
                            const sonde_cpu::abi::Site* site) {
  namespace abi = sonde_cpu::abi;
  if (sonde_cpu::replay::is_replaying()) {
    const bool is_due = site->pad != 0 && sonde_cpu::may_hold(*site, *registers, vectors);
    return sonde_cpu_running->pass_hook(
        {sonde_cpu::replay::Hook::Kind::pad, registers->return_address + 1, registers->rbp, is_due},
        vectors);
  }
  const std::uint64_t flags = site->condition & (abi::site_is_awaited | abi::site_is_shown);
  const abi::Site armed = {site->pad, site->condition & ~flags};
  const bool is_due =
      (flags & abi::site_is_shown) == 0 && sonde_cpu::may_hold(armed, *registers, vectors);
  if (!is_due && flags == 0 && sonde_cpu::debugger::is_awaited()) return;
  sonde_cpu_running->park_at_site(armed.pad, is_due, *registers, vectors);
}

void sonde_cpu_park_for_debugger(const Registers* registers, const void* vectors) {
  sonde_cpu_running->yield_for_debugger(*registers, vectors);
}

sonde_cpu::Switch sonde_cpu_yield_in_lockstep(const sonde_cpu::HeldRegisters* registers,
                                              const void* vectors) {
  return sonde_cpu_running->yield_at_volatile_access(*registers, vectors);
}

// For an access that `sonde_cpu_access_passes` has not passed.
void sonde_cpu_inspect_access(const void* /*saved*/, const void* vectors,
                              sonde_cpu::CallRegisters& registers) {
  using namespace sonde_cpu;
  const module_abi::Point& point = registers.point();
  if (Block* block = sonde_cpu_running) {
    replay::Recording* recording = block->recording();
    if (recording != nullptr && std::exchange(recording->wants_inspection, false)) {
      block->inspect_for_recording(point, registers, vectors);
      if (block->checker() == nullptr ||
          block->checker()->passes(point, registers, block->stack_end()))
        return;
    }
    return block->checker()->inspect(point, registers);
  }
  // A debugger is calling a function at a kernel's stop.
  if (Block* block = Block::if_any_on_this_thread(); block != nullptr && block->view().active != 0)
    return;
  if (point.access == module_abi::Access::call_tensor)
    return pass_tensor(reinterpret_cast<const void*>(registers.rdi));
  for_each_access(point, registers, [&](const Access& access) {
    check_host_access(access, guilty_line(point, registers));
    return true;
  });
}

void sonde_cpu_warn_of_division(const Registers* registers) {
  Block* block = sonde_cpu_running;
  if (block->checker() == nullptr || !sonde_cpu::options().check) return;
  const auto* division = reinterpret_cast<const sonde_cpu::module_abi::Division*>(registers->r11);
  block->warn({sonde_cpu::Check::division,
               "integer division by zero, whose result CUDA leaves unspecified",
               {division->file.as<const char>(), division->line}},
              block->view().current);
}

bool sonde_cpu_on_device() noexcept {
  return sonde_cpu_running != nullptr;
}

unsigned int sonde_cpu_block_barrier(int vote, Place place) noexcept {
  if (sonde_cpu_running == nullptr) return (vote != 0 ? 1 : 0) | 1 << 16;
  return sonde_cpu_running->block_barrier(vote != 0, place);
}

void sonde_cpu_range_barrier(unsigned int first, unsigned int count, Place place) noexcept {
  if (sonde_cpu_running == nullptr) return;
  sonde_cpu_running->range_barrier(static_cast<int>(first), static_cast<int>(count), place);
}

void sonde_cpu_grid_barrier(Place place) noexcept {
  if (sonde_cpu_running != nullptr) sonde_cpu_running->grid_barrier(place);
}

bool sonde_cpu_is_cooperative() noexcept {
  return sonde_cpu_running != nullptr && sonde_cpu_running->grid().is_cooperative();
}

void sonde_cpu_excuse() noexcept {
  Block* block = sonde_cpu_running;
  if (block != nullptr && block->checker() != nullptr)
    block->checker()->excuse(block->view().current);
}

void sonde_cpu_exit_thread() noexcept {
  if (sonde_cpu_running == nullptr) __builtin_trap();
  sonde_cpu_excuse();
  sonde_cpu_running->exit_thread();
}

unsigned long long sonde_cpu_warp(WarpOperation operation, Lanes mask, unsigned long long value,
                                  int source, Place place) noexcept {
  return meet_warp({operation, mask, value, source, nullptr}, place);
}

unsigned long long sonde_cpu_converged_warp(WarpOperation operation, unsigned long long value,
                                            int source, Place place) noexcept {
  const unsigned long long result =
      meet_warp({operation, 0, value, source, __builtin_frame_address(0)}, place);
  asm volatile("" ::: "memory");  // no tail call: the frame is read while the thread waits
  return result;
}

void** sonde_cpu_slots() noexcept {
  return Block::of_this_thread().slots();
}

void sonde_cpu_poll() noexcept {
  if (sonde_cpu_running != nullptr) sonde_cpu_running->poll();
}

void sonde_cpu_fence() noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  Block* block = sonde_cpu_running;
  if (block != nullptr && block->checker() != nullptr) block->checker()->fence(true);
}

void sonde_cpu_block_fence() noexcept {
  Block* block = sonde_cpu_running;
  if (block != nullptr && block->checker() != nullptr) block->checker()->fence(false);
}

// Nanoseconds, which the device reports as a clock of 1 GHz.
long long sonde_cpu_clock() noexcept {
  using sonde_cpu::replay::Input;
  const auto now = [](const Input& /*input*/) -> std::uint64_t {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
  const Input clock = {Input::Kind::clock};
  auto* recording = sonde_cpu_running != nullptr ? sonde_cpu_running->recording() : nullptr;
  const bool is_recorded = recording != nullptr && sonde_cpu_recording.is_suspended == 0;
  return static_cast<long long>(is_recorded ? recording->read_input(clock, now) : now(clock));
}

void sonde_cpu_trap(const char* what, Place place) noexcept {
  if (sonde_cpu_running == nullptr) __builtin_trap();
  sonde_cpu_running->fault(
      {cudaErrorLaunchFailure, sonde_cpu::format("%s was called", what), place});
}

[[noreturn]] void sonde_cpu_assert_fail(const char* condition, const char* file, unsigned int line,
                                        const char* function) noexcept {
  if (sonde_cpu_running == nullptr) __assert_fail(condition, file, line, function);
  sonde_cpu_running->fault(
      {cudaErrorAssert, sonde_cpu::format("Assertion `%s` failed.", condition), {file, line}});
}
}
