#pragma once

#include "cpython/versions/cpython_3_15.h"
#include "cpython/versions/free_threading.h"

namespace sonde::cpython {

constexpr Layout cpython_3_15t() {
  Layout layout = with_bytecode_per_thread(free_threaded(cpython_3_15()));
  layout.text.kind_shift = 8;
  return layout;
}

}  // namespace sonde::cpython
