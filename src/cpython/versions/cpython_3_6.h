#pragma once

#include "cpython/versions/cpython_2_7.h"

namespace sonde::cpython {

constexpr Layout cpython_3_6() {
  Layout layout = cpython_2_7();
  layout.major = 3;
  layout.minor = 6;
  layout.first_symbol = "PyOS_FSPath";
  layout.python2_values = false;
  layout.thread = {.next = 8,
                   .interpreter = 16,
                   .thread_id = 152,
                   .frame = 24,
                   .c_tracefunc = 56,
                   .c_traceobj = 72,
                   .c_profilefunc = 48,
                   .tracing = 40,
                   .use_tracing = 44,
                   .recursion_depth = 32,
                   .overflowed = 36};
  layout.code = {.file = 96,
                 .name = 104,
                 .flags = 32,
                 .first_line = 36,
                 .line_table = 112,
                 .slot_names = 64,
                 .cell_names = 80,
                 .free_names = 72,
                 .line_table_format = LineTableFormat::signed_steps};
  layout.type.qualified_name = 848;
  layout.text = {.length = 16,
                 .state = 32,
                 .ascii_data = 48,
                 .compact_data = 72,
                 .data_pointer = 72,
                 .kind_shift = 2};
  layout.dict = {.used = 16,
                 .keys = 32,
                 .values = 40,
                 .keys_size = 8,
                 .keys_entry_count = 32,
                 .keys_indices = 40};
  layout.value = {.payload = 16,
                  .int_digits = 24,
                  .bytes = 32,
                  .list_items = 24,
                  .tuple_items = 24,
                  .set_used = 24,
                  .set_mask = 32,
                  .set_table = 40,
                  .set_key = 0,
                  .function_name = 104};
  return layout;
}

}  // namespace sonde::cpython
