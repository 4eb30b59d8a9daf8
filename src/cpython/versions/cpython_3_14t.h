#pragma once

#include "cpython/versions/cpython_3_14.h"

namespace sonde::cpython {

constexpr Layout cpython_3_14t() {
  Layout layout = cpython_3_14();
  layout.free_threaded = true;
  layout.gil = {.last_holder = 16, .locked = 24, .size = 216};
  layout.frame.bytecode_copy = 72;
  layout.frame.owner = 78;
  layout.frame.object_frame = 40;
  layout.frame.reference_tag_bits = 1;
  layout.code = {.file = 128,
                 .name = 144,
                 .flags = 64,
                 .first_line = 84,
                 .line_table = 152,
                 .slot_names = 112,
                 .slot_kinds = 120,
                 .bytecode = 232,
                 .bytecode_copies = 224,
                 .first_traceable = 208};
  layout.object = {.type = 24, .size = 32};
  layout.type = {.name = 40,
                 .basic_size = 48,
                 .item_size = 56,
                 .repr = 104,
                 .flags = 184,
                 .members = 256,
                 .dict = 280,
                 .descriptor_get = 288,
                 .descriptor_set = 296,
                 .dict_offset = 304,
                 .mro = 360,
                 .qualified_name = 888,
                 .shared_keys = 896};
  layout.instance.managed_dict = -8;
  layout.text = {.length = 32,
                 .state = 48,
                 .ascii_data = 56,
                 .compact_data = 72,
                 .data_pointer = 72,
                 .kind_shift = 8};
  layout.dict.used = 32;
  layout.dict.keys = 48;
  layout.dict.values = 56;
  layout.value = {.payload = 32,
                  .int_tag = 32,
                  .int_digits = 40,
                  .bytes = 48,
                  .list_items = 40,
                  .tuple_items = 48,
                  .set_used = 40,
                  .set_mask = 48,
                  .set_table = 56,
                  .set_key = 0,
                  .function_name = 56};
  return layout;
}

}  // namespace sonde::cpython
