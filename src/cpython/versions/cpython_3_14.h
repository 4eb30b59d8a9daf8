#pragma once

#include "cpython/versions/cpython_3_13.h"

namespace sonde::cpython {

constexpr Layout cpython_3_14() {
  Layout layout = cpython_3_13();
  layout.thread.recursion_remaining = 48;
  layout.minor = 14;
  layout.runtime.interpreters = 808;
  layout.interpreter.next = 7272;
  layout.frame.slots = 80;
  layout.frame.owner = 74;
  layout.frame.reference_tag_bits = 3;
  layout.code.bytecode = 208;
  layout.code.first_traceable = 192;
  layout.opcode.yield_value = 120;
  layout.value.tuple_items = 32;
  layout.published = {.interpreters = 40,
                      .interpreter_next = 64,
                      .interpreter_threads = 72,
                      .interpreter_gil = 120,
                      .thread_next = 192,
                      .thread_frame = 208,
                      .thread_id = 216,
                      .frame_previous = 256,
                      .frame_code = 264,
                      .frame_instruction = 272,
                      .frame_slots = 280,
                      .frame_owner = 288,
                      .code_file = 320,
                      .code_name = 336,
                      .code_line_table = 344,
                      .code_first_line = 352,
                      .code_slot_names = 368,
                      .code_slot_kinds = 376,
                      .code_bytecode = 384};
  return layout;
}

}  // namespace sonde::cpython
