#pragma once

#include "cpython/versions/cpython_3_10.h"

namespace sonde::cpython {

constexpr Layout cpython_3_11() {
  Layout layout = cpython_3_10();
  layout.minor = 11;
  layout.first_symbol = nullptr;
  layout.runtime = {.interpreters = 40, .gil = 360, .audit_hooks = 656};
  layout.interpreter = {.next = 0, .threads = 16, .gil_drop_request = 104, .eval_breaker = 100};
  layout.thread = {.next = 8,
                   .interpreter = 16,
                   .thread_id = 152,
                   .cframe = 56,
                   .c_tracefunc = 72,
                   .c_traceobj = 88,
                   .c_profilefunc = 64,
                   .tracing = 44,
                   .recursion_remaining = 32};
  layout.cframe = {.use_tracing = 0, .frame = 8, .previous = 16};
  layout.frame = {.previous = 48,
                  .code = 32,
                  .globals = 8,
                  .locals = 24,
                  .slots = 72,
                  .instruction = 56,
                  .owner = 69,
                  .object_frame = 24,
                  .owned_by_generator = 1};
  layout.code = {.file = 112,
                 .name = 128,
                 .flags = 48,
                 .first_line = 72,
                 .line_table = 136,
                 .slot_names = 96,
                 .slot_kinds = 104,
                 .bytecode = 184,
                 .first_traceable = 168};
  layout.type.shared_keys = 872;
  layout.instance = {.managed_dict_flag = 16, .managed_dict = -24, .managed_values = -32};
  layout.dict = {.used = 16,
                 .keys = 32,
                 .values = 40,
                 .keys_log2_index_bytes = 9,
                 .keys_kind = 10,
                 .keys_entry_count = 24,
                 .keys_indices = 32,
                 .order_precedes_values = true};
  return layout;
}

}  // namespace sonde::cpython
