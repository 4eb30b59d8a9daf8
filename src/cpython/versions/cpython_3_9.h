#pragma once

#include "cpython/versions/cpython_3_8.h"

namespace sonde::cpython {

constexpr Layout cpython_3_9() {
  Layout layout = cpython_3_8();
  layout.minor = 9;
  layout.first_symbol = "PyFrame_GetCode";
  layout.runtime = {.interpreters = 32, .gil = 352, .audit_hooks = 648};
  layout.interpreter = {
      .next = 0, .threads = 8, .gil_drop_request = 76, .eval_breaker = 72, .tracing_possible = 68};
  layout.type.qualified_name = 856;
  return layout;
}

}  // namespace sonde::cpython
