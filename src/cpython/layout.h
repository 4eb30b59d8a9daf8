// Where one build of CPython keeps things. This is data only: the agent includes it too.
// Readers ask whether a field is present, never which version they have.
#pragma once

#include <cstdint>

namespace sonde::cpython {

// In bytes from the start of a structure. A field that a version lacks is `absent`.
using Offset = std::int32_t;
inline constexpr Offset absent = INT32_MIN;

constexpr bool present(Offset offset) {
  return offset != absent;
}

// _PyRuntime. Without it, the list of interpreters is found through PyInterpreterState_Head.
struct RuntimeLayout {
  Offset interpreters = absent;
  Offset gil = absent;  // the structure itself, where all interpreters share one
  Offset gil_drop_request = absent;
  Offset eval_breaker = absent;
  Offset audit_hooks = absent;  // the list's head; from 3.13 it moves between patch releases
};

struct InterpreterLayout {
  Offset next = absent;
  Offset threads = absent;
  Offset gil = absent;               // a pointer
  Offset gil_drop_request = absent;  // int
  Offset eval_breaker = absent;      // int
  Offset tracing_possible = absent;  // int
};

struct GilLayout {
  Offset last_holder = absent;
  Offset locked = absent;  // int
  std::int32_t size = 0;
};

struct ThreadLayout {
  Offset next = absent;
  Offset interpreter = absent;
  Offset thread_id = absent;  // a pthread_t
  Offset frame = absent;      // otherwise it is in the cframe
  Offset cframe = absent;     // a pointer
  Offset c_tracefunc = absent;
  Offset c_traceobj = absent;
  Offset c_profilefunc = absent;
  Offset tracing = absent;       // int
  Offset use_tracing = absent;   // int; otherwise it is in the cframe, or gone
  Offset eval_breaker = absent;  // a word of bits
  std::uint64_t gil_drop_request_bit = 0;
  Offset recursion_depth = absent;      // int; otherwise there is `recursion_remaining`
  Offset recursion_remaining = absent;  // int
  Offset overflowed = absent;           // char: a RecursionError is being handled
};

// The record that each call of the interpreter keeps on the C stack.
struct CFrameLayout {
  Offset use_tracing = absent;  // on 3.11 one byte, 0 or 255; on 3.10 an int
  Offset frame = absent;
  Offset previous = absent;
};

// _PyInterpreterFrame, or PyFrameObject before there was one.
struct FrameLayout {
  Offset previous = absent;
  Offset code = absent;
  Offset globals = absent;
  Offset locals = absent;
  Offset slots = absent;
  Offset instruction = absent;        // a pointer into the bytecode
  Offset instruction_index = absent;  // or else an int, in units of `instruction_index_bytes`
  Offset bytecode_copy = absent;      // int: which of the code's copies this thread runs
  Offset owner = absent;              // char
  Offset object_frame = absent;       // in a PyFrameObject, the pointer to this structure
  std::int32_t instruction_index_bytes = 1;
  std::int32_t owned_by_generator = absent;
  std::int32_t first_shim_owner = absent;  // a frame with this owner or a later one is a shim
  std::uint64_t reference_tag_bits = 0;    // to be cleared from `code` and from each slot
};

enum class LineTableFormat : std::uint8_t {
  unsigned_steps,  // co_lnotab
  signed_steps,    // co_lnotab, where lines may go backwards
  ranges,          // PEP 626
  locations,       // PEP 657
};

struct CodeLayout {
  Offset file = absent;
  Offset name = absent;        // qualified, where the version has that
  Offset flags = absent;       // int
  Offset first_line = absent;  // int
  Offset line_table = absent;
  Offset slot_names = absent;
  Offset slot_kinds = absent;  // without kinds, the cells and free variables follow the names
  Offset cell_names = absent;
  Offset free_names = absent;
  Offset bytecode = absent;
  Offset bytecode_copies = absent;
  Offset first_traceable = absent;  // int: a frame has started once it reaches this instruction
  LineTableFormat line_table_format = LineTableFormat::locations;
};

struct Opcodes {
  std::int32_t yield_value = 0;
};

struct ObjectLayout {
  Offset type = absent;
  Offset size = absent;
};

struct TypeLayout {
  Offset name = absent;
  Offset basic_size = absent;
  Offset item_size = absent;
  Offset repr = absent;
  Offset flags = absent;
  Offset members = absent;
  Offset dict = absent;
  Offset descriptor_get = absent;
  Offset descriptor_set = absent;
  Offset dict_offset = absent;
  Offset mro = absent;
  Offset qualified_name = absent;  // these two are in heap types only
  Offset shared_keys = absent;
};

// Where an instance of a class keeps its attributes, when the interpreter manages them.
struct InstanceLayout {
  std::uint64_t managed_dict_flag = 0;
  std::uint64_t inline_values_flag = 0;  // the values follow the object
  Offset managed_dict = absent;          // before the object, so negative
  Offset managed_values = absent;
  bool dict_may_be_values = false;  // an odd `managed_dict` is one less than a pointer to values
};

struct TextLayout {
  Offset length = absent;
  Offset state = absent;  // without it, the characters are all of one width
  Offset ascii_data = absent;
  Offset compact_data = absent;
  Offset data_pointer = absent;
  std::int32_t kind_shift = 0;  // in `state`: three bits of kind, then "compact", then "ascii"
};

struct DictLayout {
  Offset used = absent;
  Offset keys = absent;
  Offset values = absent;
  Offset mask = absent;  // these two are of a plain hash table, which has no keys object
  Offset table = absent;
  Offset keys_size = absent;
  Offset keys_log2_index_bytes = absent;
  Offset keys_kind = absent;
  Offset keys_entry_count = absent;
  Offset keys_indices = absent;
  // Values that share their keys record their order either after themselves, given a header,
  // or backwards in front of themselves. With neither they are in the order of the keys.
  std::int32_t values_header_size = 0;
  bool order_precedes_values = false;
};

struct ValueLayout {
  Offset payload = absent;  // the first field after the header: of a float, a cell, a method...
  Offset int_tag = absent;  // otherwise the object's size is the signed count of digits
  Offset int_digits = absent;
  Offset machine_int = absent;  // Python 2's `int`
  Offset bytes = absent;
  Offset list_items = absent;
  Offset tuple_items = absent;
  Offset set_used = absent;
  Offset set_mask = absent;
  Offset set_table = absent;
  Offset set_key = absent;  // in an entry of two words
  Offset function_name = absent;
};

// Where in _PyRuntime the interpreter itself publishes an offset, as a 64-bit number.
struct PublishedOffsets {
  Offset interpreters = absent;
  Offset interpreter_next = absent;
  Offset interpreter_threads = absent;
  Offset interpreter_gil = absent;
  Offset thread_next = absent;
  Offset thread_frame = absent;
  Offset thread_id = absent;
  Offset frame_previous = absent;
  Offset frame_code = absent;
  Offset frame_instruction = absent;
  Offset frame_slots = absent;
  Offset frame_owner = absent;
  Offset code_file = absent;
  Offset code_name = absent;
  Offset code_line_table = absent;
  Offset code_first_line = absent;
  Offset code_slot_names = absent;
  Offset code_slot_kinds = absent;
  Offset code_bytecode = absent;
};

struct Layout {
  int major = 0;
  int minor = 0;
  bool free_threaded = false;
  // For a version that doesn't export its number: a symbol that no earlier version exports.
  const char* first_symbol = nullptr;
  // `str` holds bytes, and repr() writes u'text' and 1L.
  bool python2_values = false;

  RuntimeLayout runtime;
  InterpreterLayout interpreter;
  GilLayout gil;
  ThreadLayout thread;
  CFrameLayout cframe;
  FrameLayout frame;
  CodeLayout code;
  Opcodes opcode;
  ObjectLayout object;
  TypeLayout type;
  InstanceLayout instance;
  TextLayout text;
  DictLayout dict;
  ValueLayout value;
  PublishedOffsets published;
};

// Corrects a layout for the patch release at hand. `read_word` takes an offset into _PyRuntime.
template <class ReadWord>
constexpr Layout with_published_offsets(Layout layout, ReadWord read_word) {
  const auto take = [&](Offset& field, Offset position) {
    if (present(position)) field = static_cast<Offset>(read_word(position));
  };
  const PublishedOffsets published = layout.published;
  take(layout.runtime.interpreters, published.interpreters);
  take(layout.interpreter.next, published.interpreter_next);
  take(layout.interpreter.threads, published.interpreter_threads);
  take(layout.interpreter.gil, published.interpreter_gil);
  take(layout.thread.next, published.thread_next);
  take(layout.thread.frame, published.thread_frame);
  take(layout.thread.thread_id, published.thread_id);
  take(layout.frame.previous, published.frame_previous);
  take(layout.frame.code, published.frame_code);
  take(layout.frame.instruction, published.frame_instruction);
  take(layout.frame.slots, published.frame_slots);
  take(layout.frame.owner, published.frame_owner);
  take(layout.code.file, published.code_file);
  take(layout.code.name, published.code_name);
  take(layout.code.line_table, published.code_line_table);
  take(layout.code.first_line, published.code_first_line);
  take(layout.code.slot_names, published.code_slot_names);
  take(layout.code.slot_kinds, published.code_slot_kinds);
  take(layout.code.bytecode, published.code_bytecode);
  return layout;
}

}  // namespace sonde::cpython
