#include "engine/stacks.h"

#include <sys/mman.h>

#include <atomic>
#include <csignal>

namespace sonde_cpu {
namespace {

// MADV_GUARD_INSTALL, from Linux 6.13: a guard that costs no mapping.
constexpr int install_guard = 102;
// Before that each guard costs two of the 65530 mappings that a process may have.
constexpr int most_protected = 20000;
std::atomic<int> protected_total = 0;

constexpr std::size_t signal_stack_size = 256 * limits::kibibyte;

void* map_stack(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

}  // namespace

Stacks::~Stacks() {
  for (char* stack : all_) munmap(stack, size);
  protected_total -= protected_count_;
}

std::span<char* const> Stacks::next_to_take(std::size_t count) {
  while (spare_.size() < count) {
    if (!add()) return {};
  }
  return std::span(spare_).last(count);
}

bool Stacks::add() {
  auto* stack = static_cast<char*>(map_stack(size));
  if (stack == nullptr) return false;
  madvise(stack, size, MADV_NOHUGEPAGE);
  if (madvise(stack, guard_size, install_guard) != 0 && protected_total < most_protected) {
    mprotect(stack, guard_size, PROT_NONE);
    ++protected_total;
    ++protected_count_;
  }
  all_.push_back(stack);
  spare_.insert(spare_.begin(), stack);  // so that they are always taken in one order
  return true;
}

SignalStack::SignalStack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  memory_ = map_stack(signal_stack_size);
  stack = {.ss_sp = memory_, .ss_flags = 0, .ss_size = signal_stack_size};
  if (memory_ != nullptr) sigaltstack(&stack, nullptr);
}

SignalStack::~SignalStack() {
  if (memory_ == nullptr) return;
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && stack.ss_sp == memory_) {
    stack = {.ss_flags = SS_DISABLE};
    if (sigaltstack(&stack, nullptr) != 0) return;
  }
  munmap(memory_, signal_stack_size);
}

}  // namespace sonde_cpu
