#pragma once

#include "cpython/versions/cpython_3_11.h"

namespace sonde::cpython {

constexpr Layout cpython_3_12() {
  Layout layout = cpython_3_11();
  layout.minor = 12;
  layout.runtime = {.interpreters = 40, .audit_hooks = 3064};
  layout.interpreter = {
      .next = 0, .threads = 72, .gil = 384, .gil_drop_request = 372, .eval_breaker = 368};
  layout.thread.thread_id = 136;
  layout.thread.recursion_remaining = 28;
  layout.cframe = {.frame = 0, .previous = 8};
  layout.frame = {.previous = 8,
                  .code = 0,
                  .globals = 24,
                  .locals = 40,
                  .slots = 72,
                  .instruction = 56,
                  .owner = 70,
                  .object_frame = 24,
                  .owned_by_generator = 1,
                  .first_shim_owner = 3};
  layout.code.first_line = 68;
  layout.code.bytecode = 192;
  layout.code.first_traceable = 176;
  layout.opcode.yield_value = 150;
  layout.type.qualified_name = 872;
  layout.type.shared_keys = 880;
  layout.instance = {.managed_dict_flag = 16, .managed_dict = -24, .dict_may_be_values = true};
  layout.text.ascii_data = 40;
  layout.text.compact_data = 56;
  layout.text.data_pointer = 56;
  layout.value.int_tag = 16;
  return layout;
}

}  // namespace sonde::cpython
