// A GPU's shift by the width or more shifts every bit out; x86's takes the count modulo the width.
// In device code `sonde cc` writes `a << b` as `a << Shift() << b`, and `a <<= b` as
// `a <<= Shift() = b`, which keeps precedence. Operands that are no integers get their own
// operator. No reference binds to a bit-field, so `a.f <<= b` becomes
// `a.f = shifted_copy(a.f) <<= Shift() = b`, or uses `ShiftedOnce` if `a` has an effect.
#pragma once

#include <type_traits>

namespace sonde_cpu {

// Numbers go by value, since they may be bit-fields or constants that have no address.
template <class T, class Value = std::decay_t<T>>
using IsShiftedByValue =
    std::integral_constant<bool, std::is_integral<Value>::value || std::is_enum<Value>::value>;
#define SONDE_CPU_BY_VALUE(T) std::enable_if_t<IsShiftedByValue<T>::value, int> = 0
#define SONDE_CPU_BY_REFERENCE(T) std::enable_if_t<!IsShiftedByValue<T>::value, long> = 0

template <class B>
struct ShiftCount {
  B count;
};

struct Shift {
  template <class B, SONDE_CPU_BY_VALUE(B)>
  constexpr ShiftCount<B> operator=(B count) const {
    return {count};
  }
  template <class B, SONDE_CPU_BY_REFERENCE(B)>
  constexpr B&& operator=(B&& count) const {
    return static_cast<B&&>(count);
  }
};

template <class A, bool = std::is_integral<A>::value>
struct Shifted {
  A value;

#define SONDE_CPU_SHIFT(symbol)                                    \
  template <class B, SONDE_CPU_BY_VALUE(B)>                        \
  constexpr decltype(auto) operator symbol(B count) {              \
    return static_cast<A&&>(value) symbol count;                   \
  }                                                                \
  template <class B, SONDE_CPU_BY_REFERENCE(B)>                    \
  constexpr decltype(auto) operator symbol(B&& count) {            \
    return static_cast<A&&>(value) symbol static_cast<B&&>(count); \
  }
  SONDE_CPU_SHIFT(<<)
  SONDE_CPU_SHIFT(>>)
#undef SONDE_CPU_SHIFT
};

template <class A>
struct Shifted<A, true> {
  using Result = decltype(+A());
  static constexpr unsigned int width = 8 * sizeof(Result);

  Result value;

  template <class B, std::enable_if_t<std::is_integral<B>::value, int> = 0>
  constexpr Result operator<<(B count) const {
    const auto bits = static_cast<unsigned int>(count);
    return bits < width ? static_cast<Result>(std::make_unsigned_t<Result>(value) << bits) : 0;
  }
  template <class B, std::enable_if_t<std::is_integral<B>::value, int> = 0>
  constexpr Result operator>>(B count) const {
    const auto bits = static_cast<unsigned int>(count);
    return bits < width ? value >> bits : value >> (width - 1) >> 1;
  }
  template <class B, std::enable_if_t<!std::is_integral<B>::value, long> = 0>
  constexpr auto operator<<(B count) const {
    return value << count;
  }
  template <class B, std::enable_if_t<!std::is_integral<B>::value, long> = 0>
  constexpr auto operator>>(B count) const {
    return value >> count;
  }
};

template <class A>
struct ShiftedCopy {
  A value;

#define SONDE_CPU_SHIFT(symbol)              \
  template <class B>                         \
  constexpr A operator symbol(B&& count)&& { \
    value symbol static_cast<B&&>(count);    \
    return value;                            \
  }
  SONDE_CPU_SHIFT(<<=)
  SONDE_CPU_SHIFT(>>=)
#undef SONDE_CPU_SHIFT
};

template <class A>
constexpr ShiftedCopy<A> shifted_copy(A value) {
  return {value};
}

// `shift` evaluates its target once and shifts it, or clears it if the count is negative.
template <class Shifter>
struct ShiftedOnce {
  Shifter shift;

  using Result = decltype(shift(0));
  static constexpr unsigned int width = 8 * sizeof(Result);

  template <class B>
  constexpr Result operator<<=(B count) {
    return shift(static_cast<unsigned int>(count) < width ? static_cast<int>(count) : -1);
  }
  template <class B>
  constexpr Result operator>>=(B count) {
    const bool leaves_sign =
        std::is_signed<Result>::value && static_cast<unsigned int>(count) >= width;
    return leaves_sign ? shift(width - 1) : *this <<= count;
  }
};

template <class Shifter>
constexpr ShiftedOnce<Shifter> shifted_once(Shifter shift) {
  return {shift};
}

template <class A>
struct IsShiftedCopy : std::false_type {};
template <class A>
struct IsShiftedCopy<ShiftedCopy<A>> : std::true_type {};

#define SONDE_CPU_SHIFT(symbol)                                                                   \
  template <class A, SONDE_CPU_BY_VALUE(A)>                                                       \
  constexpr Shifted<A> operator symbol(A value, Shift) {                                          \
    return {value};                                                                               \
  }                                                                                               \
  template <class A, SONDE_CPU_BY_REFERENCE(A)>                                                   \
  constexpr Shifted<A&&> operator symbol(A&& value, Shift) {                                      \
    return {static_cast<A&&>(value)};                                                             \
  }                                                                                               \
  template <class A, class B, std::enable_if_t<std::is_integral<A>::value, int> = 0>              \
  constexpr A& operator symbol##=(A& value, ShiftCount<B> by) {                                   \
    value = static_cast<A>(value symbol Shift() symbol by.count);                                 \
    return value;                                                                                 \
  }                                                                                               \
  template <class A, class B,                                                                     \
            std::enable_if_t<                                                                     \
                !std::is_integral<std::decay_t<A>>::value && !IsShiftedCopy<A>::value, long> = 0> \
  constexpr decltype(auto) operator symbol##=(A&& value, ShiftCount<B> by) {                      \
    return static_cast<A&&>(value) symbol## = by.count;                                           \
  }
SONDE_CPU_SHIFT(<<)
SONDE_CPU_SHIFT(>>)
#undef SONDE_CPU_SHIFT
#undef SONDE_CPU_BY_VALUE
#undef SONDE_CPU_BY_REFERENCE

}  // namespace sonde_cpu
