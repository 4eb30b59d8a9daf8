#include "cpython/frames.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "cpython/line_table.h"

namespace sonde::cpython {
namespace {

constexpr std::size_t largest_line_table = std::size_t{16} << 20;
constexpr std::size_t most_slots = 65'536;

Address code_of(Objects& objects, Address frame) {
  const FrameLayout& at = objects.layout().frame;
  const Address code = objects.pointer(frame, at.code) & ~at.reference_tag_bits;
  if (!objects.type_of(code).is("code")) Reader::corrupt(code);
  return code;
}

// In bytes from the start of the code. Negative before the first instruction.
std::int64_t instruction_offset(Objects& objects, Address frame, Address code) {
  const Layout& at = objects.layout();
  if (!present(at.frame.instruction)) {
    return std::int64_t{objects.get<std::int32_t>(frame, at.frame.instruction_index)} *
           at.frame.instruction_index_bytes;
  }
  Address bytecode = code + at.code.bytecode;
  if (present(at.frame.bytecode_copy)) {
    const std::int64_t copy = objects.get<std::int32_t>(frame, at.frame.bytecode_copy);
    bytecode =
        objects.pointer(objects.pointer(code, at.code.bytecode_copies), (1 + copy) * word_size);
  }
  return static_cast<std::int64_t>(objects.pointer(frame, at.frame.instruction) - bytecode);
}

// Follows one thread's list of frames, and finds where on the C stack each is being run.
class StackWalk {
 public:
  StackWalk(Objects& objects, Address thread, PythonStack& stack)
      : objects_(objects),
        at_(objects.layout()),
        thread_(thread),
        frames_(stack.frames),
        may_lack_link_(stack.may_lack_link) {}

  void run(Address record, Address caller) {
    const bool per_call_records = present(at_.thread.cframe) && !present(at_.frame.owner);
    const bool has_shims = present(at_.frame.first_shim_owner);
    Address frame = present(at_.thread.frame) ? objects_.pointer(thread_, at_.thread.frame)
                                              : objects_.pointer(record, at_.cframe.frame);
    const auto outside = [&](Address inner) {
      return caller != 0 ? std::exchange(caller, 0) : objects_.pointer(inner, at_.frame.previous);
    };
    for (; frame != 0; frame = outside(frame)) {
      visit_once(frame);
      if (has_shims && owner(frame) >= at_.frame.first_shim_owner) {
        place_frames_at(frame);  // a shim is a local variable of the interpreter's call
        continue;
      }
      add(frame);
      if (per_call_records) {
        record = place_in_own_record(record);
      } else if (record != 0 && !has_shims) {
        record = record_running(frame, record);
        place_frames_at(record);
      }
    }
  }

 private:
  struct Code {
    std::string name;
    std::string file;
    std::string line_table;
    int first_line = 0;
  };

  int owner(Address frame) { return objects_.get<std::uint8_t>(frame, at_.frame.owner); }

  void visit_once(Address address) {
    if (!visited_.insert(address).second) Reader::corrupt(address);
  }

  void place_frames_at(Address stack_address) {
    for (; placed_ < frames_.size(); ++placed_) frames_[placed_].stack_address = stack_address;
  }

  // Each record names the innermost frame of its call, so that is where the next call begins.
  Address record_running(Address frame, Address record) {
    for (;;) {
      const Address outer = objects_.pointer(record, at_.cframe.previous);
      if (outer == 0 || objects_.pointer(outer, at_.cframe.frame) != frame) return record;
      visit_once(outer);
      record = outer;
    }
  }

  // Every frame has a call to itself. The last record is the thread's own, and on no stack.
  Address place_in_own_record(Address record) {
    const Address outer = record == 0 ? 0 : objects_.pointer(record, at_.cframe.previous);
    if (outer != 0) {
      place_frames_at(record);
    } else {
      // Some frame had no call, as those that Cython makes for a profiler, and which is unknown.
      for (PythonFrame& frame : frames_) frame.stack_address = 0;
    }
    return outer;
  }

  bool has_started(Address frame, Address code, std::int64_t offset) {
    if (!present(at_.code.first_traceable) || owner(frame) == at_.frame.owned_by_generator) {
      return true;
    }
    return offset >= 2 * std::int64_t{objects_.get<std::int32_t>(code, at_.code.first_traceable)};
  }

  // A call has not begun, or a generator is on its way out. From 3.12, only a shim ends a list.
  bool is_between_links(Address frame, std::int64_t offset) {
    return (present(at_.code.first_traceable) && offset < 0) ||
           (present(at_.frame.first_shim_owner) &&
            objects_.pointer(frame, at_.frame.previous) == 0);
  }

  const Code& read_code(Address code) {
    if (const auto known = codes_.find(code); known != codes_.end()) return known->second;
    Code read{.name = objects_.string(objects_.pointer(code, at_.code.name)),
              .file = objects_.string(objects_.pointer(code, at_.code.file)),
              .line_table = objects_.bytes_of(objects_.pointer(code, at_.code.line_table),
                                              largest_line_table),
              .first_line = objects_.get<std::int32_t>(code, at_.code.first_line)};
    return codes_.emplace(code, std::move(read)).first->second;
  }

  void add(Address frame) {
    const Address code_address = code_of(objects_, frame);
    const std::int64_t offset = instruction_offset(objects_, frame, code_address);
    if (visited_.size() == 1) may_lack_link_ = is_between_links(frame, offset);
    if (!has_started(frame, code_address, offset)) return;
    const Code& code = read_code(code_address);
    frames_.push_back(
        {.address = frame,
         .function = code.name,
         .file = code.file,
         .line = line_at(at_.code.line_table_format, code.line_table, code.first_line, offset)});
  }

  Objects& objects_;
  const Layout& at_;
  Address thread_;
  std::vector<PythonFrame>& frames_;
  bool& may_lack_link_;
  std::size_t placed_ = 0;
  std::unordered_set<Address> visited_;
  std::unordered_map<Address, Code> codes_;
};

bool is_function(Objects& objects, Address code) {
  constexpr std::uint32_t optimized = 1;
  return (objects.get<std::uint32_t>(code, objects.layout().code.flags) & optimized) != 0;
}

struct Slot {
  std::string name;
  bool is_cell = false;
};

std::vector<Slot> slots_of_code(Objects& objects, Address code) {
  constexpr std::uint8_t cell_or_free = 0xc0;
  const CodeLayout& at = objects.layout().code;
  std::vector<Slot> slots;
  for (const Offset field : {at.slot_names, at.cell_names, at.free_names}) {
    if (!present(field)) continue;
    const std::optional<Items> names = objects.items(objects.pointer(code, field));
    if (!names || names->count > most_slots) Reader::corrupt(code);
    for (std::size_t i = 0; i < names->count; ++i) {
      slots.push_back({objects.string(objects.item(*names, i)), field != at.slot_names});
    }
  }
  if (present(at.slot_kinds)) {
    const std::string kinds = objects.bytes_of(objects.pointer(code, at.slot_kinds), slots.size());
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      slots[i].is_cell = (kinds[i] & cell_or_free) != 0;
    }
  }
  return slots;
}

}  // namespace

PythonStack stack_of(Objects& objects, const PythonThread& thread) {
  PythonStack stack;
  stack.broken = !attempt(
      [&] { StackWalk(objects, thread.state, stack).run(thread.call_record, thread.caller); });
  auto depth = static_cast<int>(stack.frames.size());
  for (PythonFrame& frame : stack.frames) frame.depth = --depth;
  return stack;
}

std::vector<Binding> frame_slots(Objects& objects, Address frame) {
  const FrameLayout& at = objects.layout().frame;
  std::vector<Binding> bindings;
  Address position = frame + at.slots;
  for (Slot& slot : slots_of_code(objects, code_of(objects, frame))) {
    Address object = objects.pointer(position) & ~at.reference_tag_bits;
    position += word_size;
    attempt([&] {
      if (slot.is_cell && object != 0 && objects.type_of(object).is("cell")) {
        object = objects.field(object, 0);
      }
    });
    // An argument that became a cell has two slots in old versions. It keeps the first's place.
    const auto twin =
        !slot.is_cell ? bindings.end() : std::ranges::find(bindings, slot.name, &Binding::name);
    if (twin == bindings.end()) {
      bindings.push_back({std::move(slot.name), object});
    } else if (twin->object == 0) {
      twin->object = object;
    }
  }
  return bindings;
}

Address frame_namespace(Objects& objects, Address frame) {
  if (is_function(objects, code_of(objects, frame))) return 0;
  return objects.pointer(frame, objects.layout().frame.locals);
}

bool may_be_nested(Objects& objects, Address frame) {
  constexpr std::uint32_t nested = 0x10;
  const Address code = code_of(objects, frame);
  if (!is_function(objects, code))
    return frame_namespace(objects, frame) != frame_globals(objects, frame);
  return (objects.get<std::uint32_t>(code, objects.layout().code.flags) & nested) != 0;
}

std::optional<std::string> class_around(Objects& objects, Address frame) {
  const Address code = code_of(objects, frame);
  const std::string name = objects.string(objects.pointer(code, objects.layout().code.name));
  const std::vector<std::string_view> parts = split(name, '.');
  if (!is_function(objects, code)) return std::string(name == "<module>" ? "" : parts.back());
  if (!present(objects.layout().code.slot_kinds)) return std::nullopt;
  for (std::size_t i = parts.size() - 1; i-- > 0;) {
    if (!parts[i].starts_with('<') && parts[i + 1] != "<locals>") return std::string(parts[i]);
  }
  return "";
}

Address frame_globals(Objects& objects, Address frame) {
  return objects.pointer(frame, objects.layout().frame.globals);
}

}  // namespace sonde::cpython
