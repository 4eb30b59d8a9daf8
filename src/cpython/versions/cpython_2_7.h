#pragma once

#include "cpython/layout.h"

namespace sonde::cpython {

constexpr Layout cpython_2_7() {
  Layout layout;
  layout.major = 2;
  layout.minor = 7;
  layout.first_symbol = "PyString_Type";
  layout.python2_values = true;
  layout.interpreter = {.next = 0, .threads = 8};
  layout.thread = {.next = 0,
                   .interpreter = 8,
                   .thread_id = 144,
                   .frame = 16,
                   .c_tracefunc = 48,
                   .c_traceobj = 64,
                   .c_profilefunc = 40,
                   .tracing = 28,
                   .use_tracing = 32,
                   .recursion_depth = 24};
  layout.frame = {.previous = 24,
                  .code = 32,
                  .globals = 48,
                  .locals = 56,
                  .slots = 376,
                  .instruction_index = 120};
  layout.code = {.file = 80,
                 .name = 88,
                 .flags = 28,
                 .first_line = 96,
                 .line_table = 104,
                 .slot_names = 56,
                 .cell_names = 72,
                 .free_names = 64,
                 .line_table_format = LineTableFormat::unsigned_steps};
  layout.opcode.yield_value = 86;
  layout.object = {.type = 8, .size = 16};
  layout.type = {.name = 24,
                 .basic_size = 32,
                 .item_size = 40,
                 .repr = 88,
                 .flags = 168,
                 .members = 240,
                 .dict = 264,
                 .descriptor_get = 272,
                 .descriptor_set = 280,
                 .dict_offset = 288,
                 .mro = 344};
  layout.text = {.length = 16, .data_pointer = 24};
  layout.dict = {.used = 24, .mask = 32, .table = 40};
  layout.value = {.payload = 16,
                  .int_digits = 24,
                  .machine_int = 16,
                  .bytes = 36,
                  .list_items = 24,
                  .tuple_items = 24,
                  .set_used = 24,
                  .set_mask = 32,
                  .set_table = 40,
                  .set_key = 8,
                  .function_name = 56};
  return layout;
}

}  // namespace sonde::cpython
