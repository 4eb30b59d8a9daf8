// make_char1 to make_double4.
#pragma once

#include "vector_types.h"

#define SONDE_CPU_DEFINE_MAKERS(name, element, pair, four)                           \
  static inline name##1 make_##name##1(element x) {                                  \
    name##1 made = {x};                                                              \
    return made;                                                                     \
  }                                                                                  \
  static inline name##2 make_##name##2(element x, element y) {                       \
    name##2 made = {x, y};                                                           \
    return made;                                                                     \
  }                                                                                  \
  static inline name##3 make_##name##3(element x, element y, element z) {            \
    name##3 made = {x, y, z};                                                        \
    return made;                                                                     \
  }                                                                                  \
  static inline name##4 make_##name##4(element x, element y, element z, element w) { \
    name##4 made = {x, y, z, w};                                                     \
    return made;                                                                     \
  }
SONDE_CPU_VECTOR_TYPES(SONDE_CPU_DEFINE_MAKERS)
#undef SONDE_CPU_DEFINE_MAKERS
