// What a build without the GIL changes in any version.
#pragma once

#include "cpython/layout.h"

namespace sonde::cpython {

// An object's header grows by its owner's id, a lock and a second count of references.
constexpr Layout free_threaded(Layout layout) {
  constexpr Offset growth = 16;
  const auto move = [](auto&... fields) { ((fields += growth), ...); };
  auto& code = layout.code;
  auto& type = layout.type;
  auto& text = layout.text;
  auto& value = layout.value;
  move(layout.object.type, layout.object.size, layout.frame.object_frame);
  move(code.file, code.name, code.flags, code.first_line, code.line_table, code.slot_names,
       code.slot_kinds, code.bytecode, code.first_traceable);
  move(type.name, type.basic_size, type.item_size, type.repr, type.flags, type.members, type.dict,
       type.descriptor_get, type.descriptor_set, type.dict_offset, type.mro, type.qualified_name,
       type.shared_keys);
  move(text.length, text.state, text.ascii_data, text.compact_data, text.data_pointer);
  move(layout.dict.used, layout.dict.keys, layout.dict.values);
  move(value.payload, value.int_tag, value.int_digits, value.bytes, value.list_items,
       value.tuple_items, value.set_used, value.set_mask, value.set_table, value.function_name);
  layout.instance.managed_dict = -8;
  layout.gil = {.last_holder = 16, .locked = 24, .size = 216};
  layout.free_threaded = true;
  return layout;
}

// From 3.14, each thread specialises a copy of its own.
constexpr Layout with_bytecode_per_thread(Layout layout) {
  layout.frame.bytecode_copy = 72;
  layout.frame.owner = 78;
  layout.code.bytecode_copies = layout.code.bytecode;
  layout.code.bytecode += 8;
  return layout;
}

}  // namespace sonde::cpython
