#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/limits.h"

namespace sonde_cpu {

// The fiber stacks of one host thread. Each is named by its lowest address, where its guard lies.
class Stacks {
 public:
  static constexpr std::size_t guard_size = 64 * limits::kibibyte;
  // An odd number of pages, so that the stacks spread over the TLB.
  static constexpr std::size_t size = guard_size + limits::local_bytes + 68 * limits::kibibyte;

  Stacks() = default;
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks();

  // Null when memory has run out.
  char* take() {
    if (spare_.empty() && !add()) return nullptr;
    char* const stack = spare_.back();
    spare_.pop_back();
    return stack;
  }
  // What the next `count` calls of `take` will give, the first last. Empty when memory has run out.
  std::span<char* const> next_to_take(std::size_t count);
  void give_back(char* stack) { spare_.push_back(stack); }
  void give_back_all() { spare_.assign(all_.rbegin(), all_.rend()); }

  // Tops are staggered, or every thread's hot frames would share a few cache sets. The debugger
  // reads past the end of a short image of vector registers, so there is room above.
  static char* top(char* stack, int thread) {
    return stack + size - std::size_t{64} * (4 + static_cast<unsigned int>(thread) * 5 % 56);
  }

 private:
  bool add();

  std::vector<char*> all_;
  std::vector<char*> spare_;
  int protected_count_ = 0;
};

// Gives the host thread a stack for signal handlers, unless it has one.
class SignalStack {
 public:
  SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack();

 private:
  void* memory_ = nullptr;
};

}  // namespace sonde_cpu
