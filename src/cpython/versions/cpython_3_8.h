#pragma once

#include "cpython/versions/cpython_3_7.h"

namespace sonde::cpython {

constexpr Layout cpython_3_8() {
  Layout layout = cpython_3_7();
  layout.minor = 8;
  layout.first_symbol = "PySys_Audit";
  layout.runtime = {.interpreters = 32,
                    .gil = 1152,
                    .gil_drop_request = 596,
                    .eval_breaker = 592,
                    .audit_hooks = 1456};
  layout.code = {.file = 104,
                 .name = 112,
                 .flags = 36,
                 .first_line = 40,
                 .line_table = 120,
                 .slot_names = 72,
                 .cell_names = 88,
                 .free_names = 80,
                 .line_table_format = LineTableFormat::signed_steps};
  layout.type.qualified_name = 864;
  return layout;
}

}  // namespace sonde::cpython
