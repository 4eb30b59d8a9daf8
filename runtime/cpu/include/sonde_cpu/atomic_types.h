// libcu++'s atomic, atomic_ref and atomic_flag. The C++ library's would not do: a kernel thread
// that spins on one has to let the others run, and a check has to hear of each release.
#pragma once

#include <atomic>

#include "entry_points.h"
#include "standard.h"

namespace cuda {

enum thread_scope {
  thread_scope_system,
  thread_scope_device,
  thread_scope_block,
  thread_scope_thread,
};

using ::std::memory_order;
using ::std::memory_order_acq_rel;
using ::std::memory_order_acquire;
using ::std::memory_order_consume;
using ::std::memory_order_relaxed;
using ::std::memory_order_release;
using ::std::memory_order_seq_cst;

inline void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
  if (order == memory_order_relaxed) return;
  scope >= thread_scope_block ? sonde_cpu_block_fence() : sonde_cpu_fence();
}

}  // namespace cuda

namespace sonde_cpu {

#define SONDE_CPU_ORDER ::std::memory_order order = ::std::memory_order_seq_cst

// As in atomics.h, an update touches the address itself, one frame from the user's line.
#define SONDE_CPU_UPDATE_BODY(order, next_value, result)                                 \
  {                                                                                      \
    release(order);                                                                      \
    T old{}, next;                                                                       \
    do {                                                                                 \
      next = (next_value);                                                               \
    } while (!__atomic_compare_exchange(address(), &old, &next, false, __ATOMIC_SEQ_CST, \
                                        __ATOMIC_SEQ_CST));                              \
    if (next == old) sonde_cpu_poll();                                                   \
    return result;                                                                       \
  }
#define SONDE_CPU_FETCH_AND(name, next_value) \
  T name(Operand value, SONDE_CPU_ORDER) const SONDE_CPU_UPDATE_BODY(order, next_value, old)
#define SONDE_CPU_OPERATOR(head, next_value, result) \
  T operator head const SONDE_CPU_UPDATE_BODY(::std::memory_order_seq_cst, next_value, result)

// `Owner` says where the value is.
template <class T, class Owner>
class AtomicOperations {
  static_assert(sizeof(T) <= 8 && (sizeof(T) & (sizeof(T) - 1)) == 0,
                "on the CPU device, an atomic has 1, 2, 4 or 8 bytes");
  using Operand = std::conditional_t<std::is_pointer<T>::value, std::ptrdiff_t, T>;

 public:
  using value_type = T;
  static constexpr bool is_always_lock_free = true;
  bool is_lock_free() const { return true; }

  T load(std::memory_order = std::memory_order_seq_cst) const {
    sonde_cpu_poll();
    alignas(sizeof(T)) unsigned char bytes[sizeof(T)];
    __atomic_load(address(), reinterpret_cast<T*>(bytes), __ATOMIC_SEQ_CST);
    return *reinterpret_cast<T*>(bytes);
  }
  // A sequential store would be an exchange, which reads what may never have been written.
  void store(T value, SONDE_CPU_ORDER) const {
    release(order);
    __atomic_store(address(), &value, __ATOMIC_RELEASE);
    if (order == std::memory_order_seq_cst) __atomic_thread_fence(__ATOMIC_SEQ_CST);
  }
  T exchange(T value, SONDE_CPU_ORDER) const {
    release(order);
    T old = value;
    __atomic_exchange(address(), &value, &old, __ATOMIC_SEQ_CST);
    if (is_same(old, value)) sonde_cpu_poll();
    return old;
  }
  bool compare_exchange_strong(T& expected, T value, SONDE_CPU_ORDER,
                               std::memory_order = std::memory_order_seq_cst) const {
    release(order);
    const bool done = __atomic_compare_exchange(address(), &expected, &value, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (!done) sonde_cpu_poll();
    return done;
  }
  bool compare_exchange_weak(T& expected, T value, SONDE_CPU_ORDER,
                             std::memory_order = std::memory_order_seq_cst) const {
    return compare_exchange_strong(expected, value, order);
  }

  SONDE_CPU_FETCH_AND(fetch_add, sum(old, value))
  SONDE_CPU_FETCH_AND(fetch_sub, difference(old, value))
  SONDE_CPU_FETCH_AND(fetch_and, old& value)
  SONDE_CPU_FETCH_AND(fetch_or, old | value)
  SONDE_CPU_FETCH_AND(fetch_xor, old ^ value)
  SONDE_CPU_FETCH_AND(fetch_min, value < old ? value : old)
  SONDE_CPU_FETCH_AND(fetch_max, old < value ? value : old)

  SONDE_CPU_OPERATOR(+= (Operand value), sum(old, value), next)
  SONDE_CPU_OPERATOR(-= (Operand value), difference(old, value), next)
  SONDE_CPU_OPERATOR(&= (Operand value), old& value, next)
  SONDE_CPU_OPERATOR(|= (Operand value), old | value, next)
  SONDE_CPU_OPERATOR(^= (Operand value), old ^ value, next)
  SONDE_CPU_OPERATOR(++(), sum(old, 1), next)
  SONDE_CPU_OPERATOR(--(), difference(old, 1), next)
  SONDE_CPU_OPERATOR(++(int), sum(old, 1), old)
  SONDE_CPU_OPERATOR(--(int), difference(old, 1), old)

  operator T() const { return load(); }
  void wait(T old, SONDE_CPU_ORDER) const {
    while (is_same(load(order), old)) {
    }
  }
  void notify_one() const {}
  void notify_all() const {}

 private:
  // Signed atomics wrap around.
  template <class U>
  using Wrapping = typename std::conditional_t<std::is_integral<U>::value, std::make_unsigned<U>,
                                               std::common_type<U>>::type;
  static T sum(T a, Operand b) { return T(Wrapping<T>(a) + Wrapping<Operand>(b)); }
  static T difference(T a, Operand b) { return T(Wrapping<T>(a) - Wrapping<Operand>(b)); }
  static bool is_same(const T& a, const T& b) { return __builtin_memcmp(&a, &b, sizeof a) == 0; }

  static void release(std::memory_order order) {
    if (order == std::memory_order_release || order == std::memory_order_acq_rel ||
        order == std::memory_order_seq_cst)
      sonde_cpu_fence();
  }
  T* address() const { return static_cast<const Owner*>(this)->address(); }
};

}  // namespace sonde_cpu

namespace cuda {

template <class T, thread_scope Scope = thread_scope_system>
class atomic : public sonde_cpu::AtomicOperations<T, atomic<T, Scope>> {
 public:
  atomic() = default;
  constexpr atomic(T value) : value_(value) {}
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;
  T operator=(T value) { return this->store(value), value; }

 private:
  friend sonde_cpu::AtomicOperations<T, atomic>;
  T* address() const { return &value_; }

  alignas(sizeof(T)) mutable T value_;
};

template <class T, thread_scope Scope = thread_scope_system>
class atomic_ref : public sonde_cpu::AtomicOperations<T, atomic_ref<T, Scope>> {
 public:
  static constexpr ::std::size_t required_alignment = sizeof(T);

  explicit atomic_ref(T& value) : value_(&value) {}
  atomic_ref(const atomic_ref&) = default;
  atomic_ref& operator=(const atomic_ref&) = delete;
  T operator=(T value) const { return this->store(value), value; }

 private:
  friend sonde_cpu::AtomicOperations<T, atomic_ref>;
  T* address() const { return value_; }

  T* value_;
};

// These hide the C++ library's of the same names.
namespace std {

template <class T>
using atomic = cuda::atomic<T>;
template <class T>
struct atomic_ref : cuda::atomic_ref<T> {
  explicit atomic_ref(T& value) : cuda::atomic_ref<T>(value) {}
  using cuda::atomic_ref<T>::operator=;
};
using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned int>;
using atomic_long = atomic<long>;
using atomic_ulong = atomic<unsigned long>;
using atomic_llong = atomic<long long>;
using atomic_ullong = atomic<unsigned long long>;
using atomic_size_t = atomic<::std::size_t>;
using cuda::atomic_thread_fence;

class atomic_flag {
 public:
  atomic_flag() = default;
  constexpr atomic_flag(bool value) : value_(value) {}

  bool test(SONDE_CPU_ORDER) const { return value_.load(order); }
  bool test_and_set(SONDE_CPU_ORDER) { return value_.exchange(true, order); }
  void clear(SONDE_CPU_ORDER) { value_.store(false, order); }
  void wait(bool old, SONDE_CPU_ORDER) const { value_.wait(old, order); }
  void notify_one() const {}
  void notify_all() const {}

 private:
  atomic<bool> value_;
};

}  // namespace std
}  // namespace cuda

#undef SONDE_CPU_OPERATOR
#undef SONDE_CPU_FETCH_AND
#undef SONDE_CPU_UPDATE_BODY
#undef SONDE_CPU_ORDER
