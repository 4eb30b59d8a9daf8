// libcu++'s barriers, latches, semaphores, pipelines and memcpy_async, and the C forms of them.
#pragma once

#include <stdint.h>

#include <new>

#include "async_copies.h"
#include "atomic_types.h"

inline void __pipeline_memcpy_async(void* to, const void* from, size_t size, size_t zeros = 0,
                                    SONDE_CPU_HERE) {
  const auto bytes = static_cast<unsigned int>(size);
  sonde_cpu_ptx_address(reinterpret_cast<size_t>(to) | reinterpret_cast<size_t>(from), false, bytes,
                        sonde_cpu_place);
  sonde_cpu::start_copy(to, from, bytes, static_cast<unsigned int>(size - zeros));
}
inline void __pipeline_commit() {
  sonde_cpu_commit_copies();
}
inline void __pipeline_wait_prior(size_t kept) {
  sonde_cpu::finish_copies(static_cast<int>(kept));
}

namespace cuda {

template <size_t alignment>
struct aligned_size_t {
  static constexpr size_t align = alignment;
  explicit constexpr aligned_size_t(size_t size) : value(size) {}
  constexpr operator size_t() const { return value; }
  size_t value;
};

enum async_contract_fulfillment { none, async };

namespace detail {

struct NoCompletion {
  void operator()() const {}
};

// A copy that one thread makes, or of which each thread of a group makes a share.
struct Alone {
  static size_t thread_rank() { return 0; }
  static size_t size() { return 1; }
};

inline unsigned int alignment_of(size_t) {
  return 1;
}
template <size_t alignment>
unsigned int alignment_of(aligned_size_t<alignment>) {
  return alignment;
}

template <class Group, class Size>
async_contract_fulfillment copy_share(const Group& group, void* to, const void* from, Size size,
                                      bool is_deferred, sonde_cpu::Place place) {
  constexpr size_t step = sizeof sonde_cpu::ptx::PendingCopy::bytes;
  sonde_cpu_ptx_address(reinterpret_cast<size_t>(to) | reinterpret_cast<size_t>(from), false,
                        alignment_of(size), place);
  const size_t total = size;
  for (size_t at = group.thread_rank() * step; at < total; at += group.size() * step) {
    const auto part = static_cast<unsigned int>(total - at < step ? total - at : step);
    if (is_deferred) {
      sonde_cpu::start_copy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, part,
                            part);
    } else {
      __builtin_memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, part);
    }
  }
  return async;
}

}  // namespace detail

template <thread_scope Scope, class Completion = detail::NoCompletion>
class barrier : Completion {
 public:
  using arrival_token = sonde_cpu::ptx::Bits;

  barrier() = default;
  barrier(::std::ptrdiff_t count, Completion completion = Completion()) : Completion(completion) {
    phases_.start(static_cast<unsigned int>(count));
  }
  barrier(const barrier&) = delete;
  barrier& operator=(const barrier&) = delete;
  friend void init(barrier* self, ::std::ptrdiff_t count, Completion completion = Completion()) {
    new (self) barrier(count, completion);
  }

  static constexpr ::std::ptrdiff_t max() { return (1 << 20) - 1; }

  arrival_token arrive(::std::ptrdiff_t count = 1, SONDE_CPU_HERE) {
    return phases_.arrive(static_cast<unsigned int>(count), false, sonde_cpu_place,
                          static_cast<Completion&>(*this));
  }
  void arrive_and_drop(SONDE_CPU_HERE) {
    phases_.arrive(1, true, sonde_cpu_place, static_cast<Completion&>(*this));
  }
  bool try_wait_parity(bool parity) const { return phases_.has_passed(parity); }
  bool try_wait(arrival_token token) const { return phases_.has_passed(token >> 63); }
  void wait_parity(bool parity) const {
    while (!phases_.has_passed(parity)) {
    }
  }
  void wait(arrival_token token) const { wait_parity(token >> 63 != 0); }
  void arrive_and_wait(SONDE_CPU_HERE) { wait(arrive(1, sonde_cpu_place)); }

 private:
  mutable sonde_cpu::PhaseBarrier phases_;
};

template <thread_scope Scope>
class latch {
 public:
  latch() = default;
  constexpr latch(::std::ptrdiff_t count) : count_(count) {}
  void count_down(::std::ptrdiff_t count = 1) { count_.fetch_sub(count); }
  bool try_wait() const { return count_.load() == 0; }
  void wait() const {
    while (!try_wait()) {
    }
  }
  void arrive_and_wait(::std::ptrdiff_t count = 1) {
    count_down(count);
    wait();
  }

 private:
  atomic<::std::ptrdiff_t, Scope> count_;
};

template <thread_scope Scope, ::std::ptrdiff_t most = INT_MAX>
class counting_semaphore {
 public:
  constexpr counting_semaphore(::std::ptrdiff_t count = 0) : count_(count) {}
  static constexpr ::std::ptrdiff_t max() { return most; }
  void release(::std::ptrdiff_t count = 1) { count_.fetch_add(count); }
  bool try_acquire() {
    ::std::ptrdiff_t seen = count_.load();
    return seen > 0 && count_.compare_exchange_strong(seen, seen - 1);
  }
  void acquire() {
    while (!try_acquire()) {
    }
  }

 private:
  atomic<::std::ptrdiff_t, Scope> count_;
};
template <thread_scope Scope>
using binary_semaphore = counting_semaphore<Scope, 1>;

enum class pipeline_role { producer, consumer };

namespace detail {

struct Stage {
  barrier<thread_scope_system> produced, consumed;
};

}  // namespace detail

template <thread_scope Scope, unsigned char count>
struct pipeline_shared_state {
  detail::Stage stages[count];
  atomic<unsigned int> threads, producers;
};

template <thread_scope Scope>
class pipeline {
 public:
  pipeline(detail::Stage* stages, unsigned int count, atomic<unsigned int>* threads)
      : stages_(stages), count_(count), threads_(threads) {}
  pipeline(pipeline&& other)
      : stages_(other.stages_),
        count_(other.count_),
        threads_(::std::exchange(other.threads_, nullptr)),
        head_(other.head_),
        tail_(other.tail_) {}
  ~pipeline() { quit(); }

  // A stage is free on its first round, which the parity of the round before stands for.
  void producer_acquire() { stages_[head_ % count_].consumed.wait_parity(head_ / count_ % 2 == 0); }
  void producer_commit(SONDE_CPU_HERE) {
    stages_[head_++ % count_].produced.arrive(1, sonde_cpu_place);
  }
  void consumer_wait() { stages_[tail_ % count_].produced.wait_parity(tail_ / count_ % 2 != 0); }
  void consumer_release(SONDE_CPU_HERE) {
    stages_[tail_++ % count_].consumed.arrive(1, sonde_cpu_place);
  }
  // Returns whether this thread was the last.
  bool quit() {
    return threads_ != nullptr && ::std::exchange(threads_, nullptr)->fetch_sub(1) == 1;
  }

 private:
  detail::Stage* stages_;
  unsigned int count_;
  atomic<unsigned int>* threads_;
  unsigned int head_ = 0;
  unsigned int tail_ = 0;
};

template <>
class pipeline<thread_scope_thread> {
 public:
  void producer_acquire() {}
  void producer_commit() {
    sonde_cpu_commit_copies();
    ++committed_;
  }
  void consumer_wait() { wait_prior(committed_ - 1); }
  void consumer_release() {}
  bool quit() { return true; }

  void wait_prior(int kept) {
    if (kept < 0) return;
    sonde_cpu::finish_copies(kept);
    if (kept < committed_) committed_ = kept;
  }

 private:
  int committed_ = 0;  // stages that have not been waited for
};

inline pipeline<thread_scope_thread> make_pipeline() {
  return {};
}

template <unsigned char kept>
void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>& stages) {
  stages.wait_prior(kept);
}

template <thread_scope Scope, class Completion>
void pipeline_producer_commit(pipeline<thread_scope_thread>&, barrier<Scope, Completion>&) {
  sonde_cpu::finish_copies(-1);
}

// With no count of producers, each thread is both a producer and a consumer.
template <class Group, thread_scope Scope, unsigned char count>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, count>* state,
                              size_t producers = 0) {
  for (size_t at = group.thread_rank(); at < count; at += group.size()) {
    init(&state->stages[at].produced, producers != 0 ? producers : group.size());
    init(&state->stages[at].consumed, group.size() - producers);
  }
  if (group.thread_rank() == 0) state->threads.store(static_cast<unsigned int>(group.size()));
  group.sync();
  return {state->stages, count, &state->threads};
}

template <class Group, thread_scope Scope, unsigned char count>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, count>* state,
                              pipeline_role role) {
  if (group.thread_rank() == 0) state->producers.store(0);
  group.sync();
  if (role == pipeline_role::producer) state->producers.fetch_add(1);
  group.sync();
  return make_pipeline(group, state, state->producers.load());
}

// A copy that a barrier or a shared pipeline waits for is made at once. The waits order it.
template <class Group, class Size, thread_scope Scope, class Completion>
async_contract_fulfillment memcpy_async(const Group& group, void* to, const void* from, Size size,
                                        barrier<Scope, Completion>&, SONDE_CPU_HERE) {
  return detail::copy_share(group, to, from, size, false, sonde_cpu_place);
}
template <class Group, class Size, thread_scope Scope>
async_contract_fulfillment memcpy_async(const Group& group, void* to, const void* from, Size size,
                                        pipeline<Scope>&, SONDE_CPU_HERE) {
  return detail::copy_share(group, to, from, size, Scope == thread_scope_thread, sonde_cpu_place);
}
template <class Size, class Waiter>
async_contract_fulfillment memcpy_async(void* to, const void* from, Size size, Waiter& waiter,
                                        SONDE_CPU_HERE) {
  return memcpy_async(detail::Alone(), to, from, size, waiter, sonde_cpu_place);
}

namespace device {

template <class Completion>
uint64_t* barrier_native_handle(barrier<thread_scope_block, Completion>& of) {
  return reinterpret_cast<uint64_t*>(&of);
}

}  // namespace device

// These hide the C++ library's of the same names.
namespace std {

template <class Completion = detail::NoCompletion>
using barrier = cuda::barrier<thread_scope_system, Completion>;
using latch = cuda::latch<thread_scope_system>;
template <::std::ptrdiff_t most = INT_MAX>
using counting_semaphore = cuda::counting_semaphore<thread_scope_system, most>;
using binary_semaphore = counting_semaphore<1>;

}  // namespace std
}  // namespace cuda

typedef uint64_t __mbarrier_t;
typedef uint64_t __mbarrier_token_t;

inline void __mbarrier_init(__mbarrier_t* barrier, uint32_t count) {
  reinterpret_cast<sonde_cpu::PhaseBarrier*>(barrier)->start(count);
}
inline void __mbarrier_inval(__mbarrier_t*) {}
inline __mbarrier_token_t __mbarrier_arrive(__mbarrier_t* barrier, SONDE_CPU_HERE) {
  return reinterpret_cast<sonde_cpu::PhaseBarrier*>(barrier)->arrive(1, false, sonde_cpu_place);
}
inline __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t* barrier, SONDE_CPU_HERE) {
  return reinterpret_cast<sonde_cpu::PhaseBarrier*>(barrier)->arrive(1, true, sonde_cpu_place);
}
inline bool __mbarrier_test_wait(__mbarrier_t* barrier, __mbarrier_token_t token) {
  return reinterpret_cast<sonde_cpu::PhaseBarrier*>(barrier)->has_passed(token >> 63);
}
inline void __pipeline_arrive_on(__mbarrier_t*) {
  sonde_cpu::finish_copies(-1);
}
