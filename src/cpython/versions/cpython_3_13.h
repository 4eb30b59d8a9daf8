#pragma once

#include "cpython/versions/cpython_3_12.h"

namespace sonde::cpython {

constexpr Layout cpython_3_13() {
  Layout layout = cpython_3_12();
  layout.minor = 13;
  layout.runtime = {.interpreters = 632};
  layout.interpreter = {.next = 7264, .threads = 7344, .gil = 16};
  layout.thread = {.next = 8,
                   .interpreter = 16,
                   .thread_id = 152,
                   .frame = 72,
                   .c_tracefunc = 88,
                   .c_traceobj = 104,
                   .c_profilefunc = 80,
                   .tracing = 60,
                   .eval_breaker = 24,
                   .gil_drop_request_bit = 1,
                   .recursion_remaining = 44};
  layout.cframe = {};
  layout.code.bytecode = 200;
  layout.code.first_traceable = 184;
  layout.opcode.yield_value = 118;
  layout.instance = {.managed_dict_flag = 16, .inline_values_flag = 4, .managed_dict = -24};
  layout.dict = {.used = 16,
                 .keys = 32,
                 .values = 40,
                 .keys_log2_index_bytes = 9,
                 .keys_kind = 10,
                 .keys_entry_count = 24,
                 .keys_indices = 32,
                 .values_header_size = 8};
  layout.published = {.interpreters = 40,
                      .interpreter_next = 64,
                      .interpreter_threads = 72,
                      .interpreter_gil = 112,
                      .thread_next = 168,
                      .thread_frame = 184,
                      .thread_id = 192,
                      .frame_previous = 232,
                      .frame_code = 240,
                      .frame_instruction = 248,
                      .frame_slots = 256,
                      .frame_owner = 264,
                      .code_file = 280,
                      .code_name = 296,
                      .code_line_table = 304,
                      .code_first_line = 312,
                      .code_slot_names = 328,
                      .code_slot_kinds = 336,
                      .code_bytecode = 344};
  return layout;
}

}  // namespace sonde::cpython
