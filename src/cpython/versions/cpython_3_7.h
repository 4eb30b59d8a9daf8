#pragma once

#include "cpython/versions/cpython_3_6.h"

namespace sonde::cpython {

constexpr Layout cpython_3_7() {
  Layout layout = cpython_3_6();
  layout.minor = 7;
  layout.first_symbol = "PyContext_New";
  layout.runtime = {.interpreters = 24, .gil = 1264, .gil_drop_request = 716, .eval_breaker = 712};
  layout.gil = {.last_holder = 8, .locked = 16, .size = 208};
  layout.thread = {.next = 8,
                   .interpreter = 16,
                   .thread_id = 176,
                   .frame = 24,
                   .c_tracefunc = 64,
                   .c_traceobj = 80,
                   .c_profilefunc = 56,
                   .tracing = 44,
                   .use_tracing = 48,
                   .recursion_depth = 32,
                   .overflowed = 36};
  layout.frame.slots = 360;
  layout.frame.instruction_index = 104;
  return layout;
}

}  // namespace sonde::cpython
