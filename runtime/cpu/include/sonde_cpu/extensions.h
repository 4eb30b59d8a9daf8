// libcu++'s own small functions, of <cuda/functional>, <cuda/cmath> and <cuda/stream_ref>.
#pragma once

#include "../cuda_runtime.h"
#include "standard.h"

namespace cuda {

#define SONDE_CPU_CHOICE(name, result)                                            \
  template <class T = void>                                                       \
  struct name {                                                                   \
    constexpr T operator()(const T& a, const T& b) const { return result; }       \
  };                                                                              \
  template <>                                                                     \
  struct name<void> {                                                             \
    template <class A, class B>                                                   \
    constexpr std::common_type_t<A, B> operator()(const A& a, const B& b) const { \
      return result;                                                              \
    }                                                                             \
  };
SONDE_CPU_CHOICE(maximum, a < b ? b : a)
SONDE_CPU_CHOICE(minimum, b < a ? b : a)
#undef SONDE_CPU_CHOICE

// Every lambda's type is known on both sides here.
template <class Result, class Function>
Function proclaim_return_type(Function function) {
  return function;
}

template <class A, class B>
constexpr auto ceil_div(A a, B b) {
  return a / b + (a % b != 0 ? 1 : 0);
}
template <class A, class B>
constexpr auto round_up(A a, B step) {
  return ::cuda::ceil_div(a, step) * step;
}
template <class A, class B>
constexpr auto round_down(A a, B step) {
  return a / step * step;
}

class stream_ref {
 public:
  constexpr stream_ref(cudaStream_t stream = nullptr) : stream_(stream) {}
  constexpr cudaStream_t get() const { return stream_; }
  void sync() const { cudaStreamSynchronize(stream_); }
  void wait() const { sync(); }

 private:
  cudaStream_t stream_;
};

}  // namespace cuda
