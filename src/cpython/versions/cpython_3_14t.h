#pragma once

#include "cpython/versions/cpython_3_14.h"
#include "cpython/versions/free_threading.h"

namespace sonde::cpython {

constexpr Layout cpython_3_14t() {
  Layout layout = with_bytecode_per_thread(free_threaded(cpython_3_14()));
  layout.frame.reference_tag_bits = 1;
  layout.text.kind_shift = 8;
  return layout;
}

}  // namespace sonde::cpython
