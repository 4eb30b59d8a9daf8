// Shuffles, votes, matches and reductions among the lanes of a warp.
#pragma once

#include <type_traits>

#include "../device_launch_parameters.h"

namespace sonde_cpu {

#ifdef __HIPCC__
using LaneMask = unsigned long long;
#else
using LaneMask = unsigned int;
#endif

inline unsigned int linear_thread() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// Who meets: the lanes of a mask, or those that come by the same path.
struct Masked {
  Lanes mask;
  Place place;
  Lanes operator()(WarpOperation operation, Lanes value, int source = 0) const {
    return sonde_cpu_warp(operation, mask, value, source, place);
  }
};

struct Converged {
  Place place;
  Lanes operator()(WarpOperation operation, Lanes value, int source = 0) const {
    return sonde_cpu_converged_warp(operation, value, source, place);
  }
};

template <class Meet, class T>
T shuffle(Meet meet, T value, int source) {
  char* const bytes = reinterpret_cast<char*>(&value);
  for (size_t at = 0; at < sizeof value; at += sizeof(Lanes)) {
    const size_t count = sizeof value - at < sizeof(Lanes) ? sizeof value - at : sizeof(Lanes);
    Lanes part = 0;
    __builtin_memcpy(&part, bytes + at, count);
    part = meet(WarpOperation::shuffle, part, source);
    __builtin_memcpy(bytes + at, &part, count);
  }
  return value;
}

template <class Meet, class T>
Lanes match(Meet meet, T value) {
  static_assert(sizeof value <= sizeof(Lanes), "a match takes at most 64 bits");
  Lanes bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return meet(WarpOperation::match, bits);
}

// These depend on the width of a warp, which differs between files.
namespace {

inline int lane() {
  return static_cast<int>(linear_thread() % warpSize);
}

// The lane to read from. A warp is cut into segments of `width`, and a source beyond the segment
// means the lane itself.
inline int lane_at(int index, int width) {
  return (lane() & -width) + (index & (width - 1));
}
inline int lane_up(unsigned int delta, int width) {
  return delta > static_cast<unsigned int>(lane() & (width - 1)) ? lane()
                                                                 : lane() - static_cast<int>(delta);
}
inline int lane_down(unsigned int delta, int width) {
  return delta >= static_cast<unsigned int>(width - (lane() & (width - 1)))
             ? lane()
             : lane() + static_cast<int>(delta);
}
inline int lane_xor(int bits, int width) {
  const int source = lane() ^ (bits & (warpSize - 1));
  return source >= (lane() & -width) + width ? lane() : source;
}

}  // namespace
}  // namespace sonde_cpu

#define SONDE_CPU_MASKED  \
  ::sonde_cpu::Masked {   \
    mask, sonde_cpu_place \
  }
#define SONDE_CPU_CONVERGED \
  ::sonde_cpu::Converged {  \
    sonde_cpu_place         \
  }

#define SONDE_CPU_SHUFFLE(name, Argument, source)                                                  \
  template <class T>                                                                               \
  static T name##_sync(::sonde_cpu::Lanes mask, T value, Argument argument, int width = warpSize,  \
                       SONDE_CPU_HERE) {                                                           \
    return ::sonde_cpu::shuffle(SONDE_CPU_MASKED, value, ::sonde_cpu::source(argument, width));    \
  }                                                                                                \
  template <class T>                                                                               \
  static T name(T value, Argument argument, int width = warpSize, SONDE_CPU_HERE) {                \
    return ::sonde_cpu::shuffle(SONDE_CPU_CONVERGED, value, ::sonde_cpu::source(argument, width)); \
  }
SONDE_CPU_SHUFFLE(__shfl, int, lane_at)
SONDE_CPU_SHUFFLE(__shfl_up, unsigned int, lane_up)
SONDE_CPU_SHUFFLE(__shfl_down, unsigned int, lane_down)
SONDE_CPU_SHUFFLE(__shfl_xor, int, lane_xor)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators
#define SONDE_CPU_VOTE(name, Result, vote, answer)                                                 \
  static inline Result name##_sync(::sonde_cpu::Lanes mask, int predicate, SONDE_CPU_HERE) {       \
    return static_cast<Result>(SONDE_CPU_MASKED(::sonde_cpu::WarpOperation::ballot, vote) answer); \
  }                                                                                                \
  static inline Result name(int predicate, SONDE_CPU_HERE) {                                       \
    return static_cast<Result>(SONDE_CPU_CONVERGED(::sonde_cpu::WarpOperation::ballot, vote)       \
                                   answer);                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
SONDE_CPU_VOTE(__ballot, ::sonde_cpu::LaneMask, predicate != 0, )
SONDE_CPU_VOTE(__any, int, predicate != 0, != 0)
SONDE_CPU_VOTE(__all, int, predicate == 0, == 0)

#define SONDE_CPU_REDUCE(name, T, operation)                                          \
  inline T __reduce_##name##_sync(::sonde_cpu::Lanes mask, T value, SONDE_CPU_HERE) { \
    return static_cast<T>(SONDE_CPU_MASKED(::sonde_cpu::WarpOperation::operation,     \
                                           static_cast<::sonde_cpu::Lanes>(value)));  \
  }
SONDE_CPU_REDUCE(add, int, add)
SONDE_CPU_REDUCE(add, unsigned int, add)
SONDE_CPU_REDUCE(min, int, min_signed)
SONDE_CPU_REDUCE(min, unsigned int, min_signed)
SONDE_CPU_REDUCE(max, int, max_signed)
SONDE_CPU_REDUCE(max, unsigned int, max_signed)
SONDE_CPU_REDUCE(and, unsigned int, bit_and)
SONDE_CPU_REDUCE(or, unsigned int, bit_or)
SONDE_CPU_REDUCE(xor, unsigned int, bit_xor)

__attribute__((noinline)) inline void __syncwarp(sonde_cpu::Lanes mask = ~0ULL, SONDE_CPU_HERE) {
  SONDE_CPU_MASKED(sonde_cpu::WarpOperation::sync, 0);
}

static inline sonde_cpu::LaneMask __activemask(SONDE_CPU_HERE) {
  return __ballot(1, sonde_cpu_place);
}
static inline unsigned long long __ballot64(int predicate, SONDE_CPU_HERE) {
  return __ballot(predicate, sonde_cpu_place);
}

inline int __uni_sync(sonde_cpu::Lanes mask, int predicate, SONDE_CPU_HERE) {
  return SONDE_CPU_MASKED(sonde_cpu::WarpOperation::bit_or, predicate != 0 ? 1 : 2) != 3;
}

template <class T>
static sonde_cpu::LaneMask __match_any_sync(sonde_cpu::Lanes mask, T value, SONDE_CPU_HERE) {
  return static_cast<sonde_cpu::LaneMask>(sonde_cpu::match(SONDE_CPU_MASKED, value));
}

template <class T>
static sonde_cpu::LaneMask __match_all_sync(sonde_cpu::Lanes mask, T value, int* all_equal,
                                            SONDE_CPU_HERE) {
  *all_equal =
      __match_any_sync(mask, value, sonde_cpu_place) == __ballot_sync(mask, 1, sonde_cpu_place);
  return *all_equal != 0 ? static_cast<sonde_cpu::LaneMask>(mask) : 0;
}

template <class T>
static sonde_cpu::LaneMask __match_any(T value, SONDE_CPU_HERE) {
  return __match_any_sync(__activemask(sonde_cpu_place), value, sonde_cpu_place);
}

template <class T>
static sonde_cpu::LaneMask __match_all(T value, int* all_equal, SONDE_CPU_HERE) {
  return __match_all_sync(__activemask(sonde_cpu_place), value, all_equal, sonde_cpu_place);
}

#undef SONDE_CPU_SHUFFLE
#undef SONDE_CPU_VOTE
#undef SONDE_CPU_REDUCE
#undef SONDE_CPU_MASKED
#undef SONDE_CPU_CONVERGED
