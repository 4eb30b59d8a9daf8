#pragma once

#include "cpython/versions/cpython_3_14.h"

namespace sonde::cpython {

constexpr Layout cpython_3_15() {
  Layout layout = cpython_3_14();
  layout.minor = 15;
  layout.runtime.interpreters = 936;
  layout.interpreter = {.next = 7264, .threads = 7336, .gil = 16};
  layout.thread.thread_id = 176;
  layout.thread.c_tracefunc = 112;
  layout.thread.c_traceobj = 128;
  layout.thread.c_profilefunc = 104;
  layout.thread.tracing = 64;
  layout.thread.recursion_remaining = 52;
  layout.opcode.yield_value = 119;
  layout.type.qualified_name = 880;
  layout.type.shared_keys = 888;
  layout.published = {.interpreters = 40,
                      .interpreter_next = 64,
                      .interpreter_threads = 72,
                      .interpreter_gil = 120,
                      .thread_next = 192,
                      .thread_frame = 208,
                      .thread_id = 240,
                      .frame_previous = 320,
                      .frame_code = 328,
                      .frame_instruction = 336,
                      .frame_slots = 344,
                      .frame_owner = 352,
                      .code_file = 384,
                      .code_name = 400,
                      .code_line_table = 408,
                      .code_first_line = 416,
                      .code_slot_names = 432,
                      .code_slot_kinds = 440,
                      .code_bytecode = 448};
  return layout;
}

}  // namespace sonde::cpython
