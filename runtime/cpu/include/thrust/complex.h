#pragma once

#include <complex>

namespace thrust {

// A type of its own, since libraries overload on both. Its operators and functions are the base's.
template <class T>
struct alignas(2 * sizeof(T)) complex : std::complex<T> {
  constexpr complex(const T& real = T(), const T& imaginary = T())
      : std::complex<T>(real, imaginary) {}
  template <class U>
  constexpr complex(const std::complex<U>& other)
      : complex(static_cast<T>(other.real()), static_cast<T>(other.imag())) {}
};

using std::abs;
using std::acos;
using std::acosh;
using std::arg;
using std::asin;
using std::asinh;
using std::atan;
using std::atanh;
using std::conj;
using std::cos;
using std::cosh;
using std::exp;
using std::log;
using std::log10;
using std::norm;
using std::polar;
using std::pow;
using std::proj;
using std::sin;
using std::sinh;
using std::sqrt;
using std::tan;
using std::tanh;

}  // namespace thrust
