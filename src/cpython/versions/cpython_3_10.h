#pragma once

#include "cpython/versions/cpython_3_9.h"

namespace sonde::cpython {

constexpr Layout cpython_3_10() {
  Layout layout = cpython_3_9();
  layout.minor = 10;
  layout.first_symbol = "PyIter_Send";
  layout.interpreter = {.next = 0, .threads = 8, .gil_drop_request = 72, .eval_breaker = 68};
  layout.thread = {.next = 8,
                   .interpreter = 16,
                   .thread_id = 176,
                   .frame = 24,
                   .cframe = 48,
                   .c_tracefunc = 64,
                   .c_traceobj = 80,
                   .c_profilefunc = 56,
                   .tracing = 44,
                   .recursion_depth = 32};
  layout.cframe = {.use_tracing = 0, .previous = 8};
  layout.frame.slots = 352;
  layout.frame.instruction_index = 96;
  layout.frame.instruction_index_bytes = 2;
  layout.code.line_table_format = LineTableFormat::ranges;
  layout.type.qualified_name = 864;
  layout.value.function_name = 40;
  return layout;
}

}  // namespace sonde::cpython
