#pragma once

#include "cpython/versions/cpython_3_13.h"
#include "cpython/versions/free_threading.h"

namespace sonde::cpython {

constexpr Layout cpython_3_13t() {
  return free_threaded(cpython_3_13());
}

}  // namespace sonde::cpython
