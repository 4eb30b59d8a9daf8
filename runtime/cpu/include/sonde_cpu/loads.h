// Loads and stores with cache hints, and hints to the compiler.
#pragma once

#include <type_traits>

#include "entry_points.h"

#define SONDE_CPU_LOAD(name) \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
SONDE_CPU_LOAD(__ldg)
SONDE_CPU_LOAD(__ldca)
SONDE_CPU_LOAD(__ldcs)
SONDE_CPU_LOAD(__ldlu)
SONDE_CPU_LOAD(__builtin_nontemporal_load)
#undef SONDE_CPU_LOAD

// These go past the nearest cache, which is how kernels wait for a flag.
template <class T>
T __ldcg(const T* address) {
  sonde_cpu_poll();
  return *address;
}
template <class T>
T __ldcv(const T* address) {
  return __ldcg(address);
}

#define SONDE_CPU_STORE(name)                          \
  template <class T>                                   \
  void name(T* address, std::common_type_t<T> value) { \
    *address = value;                                  \
  }
SONDE_CPU_STORE(__stwb)
SONDE_CPU_STORE(__stcg)
SONDE_CPU_STORE(__stcs)
SONDE_CPU_STORE(__stwt)
#undef SONDE_CPU_STORE

template <class T>
void __builtin_nontemporal_store(std::common_type_t<T> value, T* address) {
  *address = value;
}

inline void __builtin_assume(bool) {}

namespace sonde_cpu {

// `sonde cc` makes a dynamic shared array a pointer, and this the array again where its address
// is taken.
template <class T>
auto whole_array(T* first) -> T (&)[] {
  return *reinterpret_cast<T(*)[]>(first);
}

}  // namespace sonde_cpu
