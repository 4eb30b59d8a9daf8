#include "runtime/agent/signal_stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "runtime/agent/python/python.h"
#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

// The program's own handlers run on it too, and so does Python that is evaluated after a crash.
// Pages that are never touched cost nothing.
constexpr std::size_t stack_size = std::size_t{512} << 10U;

bool in_use = false;
pthread_key_t owned_stack;
// Unmapping interrupts every core that runs the program, so a few are kept for the next threads.
constinit std::array<std::atomic<void*>, 8> spare_stacks{};

struct Start {
  void* (*routine)(void*);
  void* argument;
};

void release(void* memory) {
  stack_t current{};
  sigaltstack(nullptr, &current);
  if ((current.ss_flags & SS_ONSTACK) != 0) return;
  const stack_t none{.ss_flags = SS_DISABLE};
  if (current.ss_sp == memory) sigaltstack(&none, nullptr);
  for (std::atomic<void*>& spare : spare_stacks) {
    void* empty = nullptr;
    if (spare.compare_exchange_strong(empty, memory)) return;
  }
  munmap(memory, stack_size);
}

void* take_memory() {
  for (std::atomic<void*>& spare : spare_stacks) {
    if (void* memory = spare.exchange(nullptr)) return memory;
  }
  return mmap(nullptr, stack_size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
}

void give_stack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  void* memory = take_memory();
  if (memory == MAP_FAILED) return;
  stack = {.ss_sp = memory, .ss_size = stack_size};
  sigaltstack(&stack, nullptr);
  pthread_setspecific(owned_stack, memory);
}

__attribute__((noinline)) Start prepare(void* packed) {
  const Start start = *static_cast<Start*>(packed);
  std::free(packed);
  give_stack();
  return start;
}

// It ends in a tail call, so that the thread's stack has no frame of the agent's.
void* start_thread(void* packed) {
  const Start start = prepare(packed);
  return start.routine(start.argument);
}

}  // namespace

void use_signal_stacks() {
  in_use = pthread_key_create(&owned_stack, release) == 0;
  if (in_use) give_stack();
}

bool on_signal_stack() {
  stack_t current{};
  return sigaltstack(nullptr, &current) == 0 && (current.ss_flags & SS_ONSTACK) != 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
SONDE_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                void* (*routine)(void*), void* argument) noexcept {
  static constinit Original<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>
      original("pthread_create");
  python::before_new_thread();
  auto* start = in_use ? static_cast<Start*>(std::malloc(sizeof(Start))) : nullptr;
  if (start == nullptr) return original.get()(thread, attributes, routine, argument);
  *start = {routine, argument};
  const int failure = original.get()(thread, attributes, start_thread, start);
  if (failure != 0) std::free(start);
  return failure;
}

}  // namespace sonde::agent
