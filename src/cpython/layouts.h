// Every build of CPython that Sonde can read. Each file in versions/ says what changed in one.
#pragma once

#include <array>

#include "cpython/layout.h"
#include "cpython/versions/cpython_2_7.h"
#include "cpython/versions/cpython_3_10.h"
#include "cpython/versions/cpython_3_11.h"
#include "cpython/versions/cpython_3_12.h"
#include "cpython/versions/cpython_3_13.h"
#include "cpython/versions/cpython_3_13t.h"
#include "cpython/versions/cpython_3_14.h"
#include "cpython/versions/cpython_3_14t.h"
#include "cpython/versions/cpython_3_15.h"
#include "cpython/versions/cpython_3_15t.h"
#include "cpython/versions/cpython_3_6.h"
#include "cpython/versions/cpython_3_7.h"
#include "cpython/versions/cpython_3_8.h"
#include "cpython/versions/cpython_3_9.h"

namespace sonde::cpython {

// Oldest first.
inline constexpr std::array known_layouts = {
    cpython_2_7(),  cpython_3_6(),   cpython_3_7(),  cpython_3_8(),   cpython_3_9(),
    cpython_3_10(), cpython_3_11(),  cpython_3_12(), cpython_3_13(),  cpython_3_13t(),
    cpython_3_14(), cpython_3_14t(), cpython_3_15(), cpython_3_15t(),
};

constexpr const Layout* find_layout(int major, int minor, bool free_threaded) {
  for (const Layout& layout : known_layouts) {
    if (layout.major == major && layout.minor == minor && layout.free_threaded == free_threaded) {
      return &layout;
    }
  }
  return nullptr;
}

}  // namespace sonde::cpython
