// HIP's vector types have arithmetic, element by element and with scalars.
#pragma once

#include <type_traits>

#include "../vector_types.h"

namespace sonde_cpu {

template <class Vector>
struct VectorTraits {};

#define SONDE_CPU_TRAITS(Vector, element, n) \
  template <>                                \
  struct VectorTraits<Vector> {              \
    using Element = element;                 \
    static constexpr int size = n;           \
  };
#define SONDE_CPU_ALL_TRAITS(name, element, pair, four) \
  SONDE_CPU_TRAITS(name##1, element, 1)                 \
  SONDE_CPU_TRAITS(name##2, element, 2)                 \
  SONDE_CPU_TRAITS(name##3, element, 3)                 \
  SONDE_CPU_TRAITS(name##4, element, 4)
SONDE_CPU_VECTOR_TYPES(SONDE_CPU_ALL_TRAITS)
#undef SONDE_CPU_ALL_TRAITS
#undef SONDE_CPU_TRAITS

// The vector type of an operation on A and B, if it is one: both alike, or one of them a scalar.
template <class A, class B, class Vector = std::conditional_t<std::is_arithmetic<A>::value, B, A>,
          int = VectorTraits<Vector>::size>
using VectorOf =
    std::enable_if_t<std::is_same<Vector, B>::value || std::is_arithmetic<B>::value, Vector>;

template <class Vector, class T, std::enable_if_t<std::is_arithmetic<T>::value, int> = 0>
auto element(T scalar, int) {
  return static_cast<typename VectorTraits<Vector>::Element>(scalar);
}

template <class Vector>
auto element(const std::common_type_t<Vector>& vector, int index) {
  return (&vector.x)[index];
}

}  // namespace sonde_cpu

#define SONDE_CPU_OPERATOR(symbol)                                                               \
  template <class A, class B, class Vector = sonde_cpu::VectorOf<A, B>>                          \
  Vector operator symbol(const A& a, const B& b) {                                               \
    Vector result;                                                                               \
    for (int i = 0; i < sonde_cpu::VectorTraits<Vector>::size; ++i) {                            \
      (&result.x)[i] = sonde_cpu::element<Vector>(a, i) symbol sonde_cpu::element<Vector>(b, i); \
    }                                                                                            \
    return result;                                                                               \
  }                                                                                              \
  template <class A, class B, class = sonde_cpu::VectorOf<A, B>>                                 \
  A& operator symbol##=(A& a, const B& b) {                                                      \
    return a = a symbol b;                                                                       \
  }
SONDE_CPU_OPERATOR(+)
SONDE_CPU_OPERATOR(-)
SONDE_CPU_OPERATOR(*)
SONDE_CPU_OPERATOR(/)
SONDE_CPU_OPERATOR(%)
SONDE_CPU_OPERATOR(&)
SONDE_CPU_OPERATOR(|)
SONDE_CPU_OPERATOR(^)
SONDE_CPU_OPERATOR(<<)
SONDE_CPU_OPERATOR(>>)
#undef SONDE_CPU_OPERATOR

template <class Vector, class = sonde_cpu::VectorOf<Vector, Vector>>
Vector operator-(const Vector& a) {
  return a * -1;
}

template <class A, class B, class Vector = sonde_cpu::VectorOf<A, B>>
bool operator==(const A& a, const B& b) {
  for (int i = 0; i < sonde_cpu::VectorTraits<Vector>::size; ++i) {
    if (sonde_cpu::element<Vector>(a, i) != sonde_cpu::element<Vector>(b, i)) return false;
  }
  return true;
}

template <class A, class B, class = sonde_cpu::VectorOf<A, B>>
bool operator!=(const A& a, const B& b) {
  return !(a == b);
}
