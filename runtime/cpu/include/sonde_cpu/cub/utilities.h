// What CUB's own algorithms are made of, and programs borrow: traits, searches and wrapped
// operators.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "../ptx.h"
#include "threads.h"

#define CUB_PTX_ARCH 800
#define CUB_NS_QUALIFIER ::cub
#define CUB_NAMESPACE_BEGIN namespace cub {
#define CUB_NAMESPACE_END }
#define CUB_RUNTIME_FUNCTION
#define CUB_QUOTIENT_FLOOR(a, b) ((a) / (b))
#define CUB_QUOTIENT_CEILING(a, b) (((a) + (b)-1) / (b))
#define CUB_ROUND_UP_NEAREST(a, b) (CUB_QUOTIENT_CEILING(a, b) * (b))
#define CUB_ROUND_DOWN_NEAREST(a, b) (CUB_QUOTIENT_FLOOR(a, b) * (b))
#define CubDebugExit(error)                                                                \
  if (cudaError_t cub_error = (error))                                                     \
  ::exit((::fprintf(stderr, "CUDA error %d [%s, %d]: %s\n", cub_error, __FILE__, __LINE__, \
                    cudaGetErrorString(cub_error)),                                        \
          1))

namespace cub {

template <class A, class B>
constexpr A DivideAndRoundUp(A a, B b) {
  return static_cast<A>(a / b + (a % b != 0 ? 1 : 0));
}

inline int CurrentDevice() {
  return 0;
}
inline cudaError_t PtxVersion(int& version, int = 0) {
  return version = CUB_PTX_ARCH, cudaSuccess;
}
inline cudaError_t SmVersion(int& version, int = 0) {
  return PtxVersion(version);
}

// A key's bits, in a form that sorts as unsigned.
template <class T>
struct Traits {
  using UnsignedBits = sonde_cpu::ptx::Unsigned<8 * sizeof(T)>;
  static constexpr UnsignedBits HIGH_BIT = UnsignedBits{1} << (8 * sizeof(T) - 1);

  static UnsignedBits TwiddleIn(UnsignedBits key) { return key ^ flipped((key & HIGH_BIT) != 0); }
  static UnsignedBits TwiddleOut(UnsignedBits key) { return key ^ flipped((key & HIGH_BIT) == 0); }
  static T Max() { return limit(std::numeric_limits<T>::max(), 0); }
  static T Lowest() { return limit(std::numeric_limits<T>::lowest(), 0x8000); }

 private:
  static UnsignedBits flipped(bool is_negative) {
    if (!std::is_integral<T>::value && is_negative) return static_cast<UnsignedBits>(~0ULL);
    return std::is_unsigned<T>::value ? 0 : HIGH_BIT;
  }
  // The 16-bit floats have no `numeric_limits`. Their largest number comes just before infinity.
  static T limit(T known, unsigned int sign) {
    using namespace sonde_cpu::ptx;
    if (std::numeric_limits<T>::is_specialized) return known;
    return value_of<T>((bits_of(static_cast<T>(__builtin_inff())) - 1) | sign);
  }
};
template <class T>
using NumericTraits = Traits<T>;
template <class T>
using FpLimits = Traits<T>;

// A value that an earlier kernel leaves in memory.
template <class T, class In = T*>
struct FutureValue {
  explicit FutureValue(In from) : place(from) {}
  operator T() const { return *place; }
  In place;
};

template <class To>
struct CastOp {
  template <class T>
  To operator()(const T& value) const {
    return static_cast<To>(value);
  }
};

#define SONDE_CPU_WRAPPER(name, result)                    \
  template <class Operation>                               \
  struct name {                                            \
    name(Operation wrapped = Operation()) : op(wrapped) {} \
    template <class T>                                     \
    auto operator()(const T& a, const T& b) {              \
      return result;                                       \
    }                                                      \
    Operation op;                                          \
  };
SONDE_CPU_WRAPPER(InequalityWrapper, !op(a, b))
SONDE_CPU_WRAPPER(SwizzleScanOp, op(b, a))
SONDE_CPU_WRAPPER(ReduceByKeyOp, a.key == b.key ? T(b.key, op(a.value, b.value)) : b)
SONDE_CPU_WRAPPER(ReduceBySegmentOp, T(a.key + b.key, b.key ? b.value : op(a.value, b.value)))
#undef SONDE_CPU_WRAPPER

template <class In, class Offset = std::ptrdiff_t, class Value = sonde_cpu::ValueOf<In>>
struct ArgIndexInputIterator : sonde_cpu::Adaptor<ArgIndexInputIterator<In, Offset, Value>, Offset,
                                                  KeyValuePair<Offset, Value>> {
  ArgIndexInputIterator(In values, Offset first = 0)
      : ArgIndexInputIterator::Adaptor(first), values_(values) {}
  KeyValuePair<Offset, Value> read() const { return {this->base_, values_[this->base_]}; }

 private:
  In values_;
};

template <class In, class Offset, class T>
Offset LowerBound(In in, Offset count, T value) {
  return static_cast<Offset>(std::lower_bound(in, in + count, value) - in);
}
template <class In, class Offset, class T>
Offset UpperBound(In in, Offset count, T value) {
  return static_cast<Offset>(std::upper_bound(in, in + count, value) - in);
}

// How many of the first `diagonal` merged keys come from `a`.
template <class A, class B, class Offset, class Less>
Offset MergePath(A a, B b, Offset a_count, Offset b_count, Offset diagonal, Less less) {
  const CountingInputIterator<Offset> first(diagonal < b_count ? 0 : diagonal - b_count);
  return *std::partition_point(
      first, CountingInputIterator<Offset>(std::min(diagonal, a_count)),
      [&](Offset taken) { return !less(b[diagonal - 1 - taken], a[taken]); });
}

template <class Key, class Value, class Less, int items>
void StableOddEvenSort(Key (&keys)[items], Value (&values)[items], Less less) {
  for (int pass = 0; pass < items; ++pass) {
    for (int i = pass % 2; i + 1 < items; i += 2) {
      if (!less(keys[i + 1], keys[i])) continue;
      std::swap(keys[i], keys[i + 1]);
      std::swap(values[i], values[i + 1]);
    }
  }
}

template <class T>
unsigned int BFE(T bits, unsigned int first, unsigned int count) {
  return static_cast<unsigned int>(static_cast<unsigned long long>(bits) >> first &
                                   ((1ULL << count) - 1));
}

template <int label_bits>
sonde_cpu::LaneMask MatchAny(unsigned int label, SONDE_CPU_HERE) {
  return __match_any_sync(WarpMask<warpSize>(0), BFE(label, 0, label_bits), sonde_cpu_place);
}

inline void ThreadExit() {
  sonde_cpu_exit_thread();
}

namespace internal {

using cub::ThreadReduce;

// Each returns the total.
template <int items, class T, class Combine>
T ThreadScanInclusive(T (&in)[items], T (&out)[items], Combine combine, T prefix,
                      bool has_prefix = true) {
  for (int i = 0; i < items; ++i)
    out[i] = prefix = i > 0 || has_prefix ? combine(prefix, in[i]) : in[i];
  return prefix;
}
template <int items, class T, class Combine>
T ThreadScanInclusive(T (&in)[items], T (&out)[items], Combine combine) {
  return ThreadScanInclusive(in, out, combine, T(), false);
}
template <int items, class T, class Combine>
T ThreadScanExclusive(T (&in)[items], T (&out)[items], Combine combine, T prefix,
                      bool has_prefix = true) {
  for (int i = 0; i < items; ++i) {
    const T next = i > 0 || has_prefix ? combine(prefix, in[i]) : in[i];
    out[i] = prefix;
    prefix = next;
  }
  return prefix;
}

}  // namespace internal
}  // namespace cub
