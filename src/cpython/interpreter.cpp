#include "cpython/interpreter.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cpython/build.h"
#include "cpython/frames.h"
#include "cpython/look_up.h"
#include "cpython/repr.h"
#include "cpython/tables.h"
#include "cpython/values.h"

namespace sonde::cpython {
namespace {

// The members of a linked list, as far as it can be followed.
std::vector<Address> chain(Reader& reader, Address head, Offset next) {
  std::vector<Address> members;
  std::set<Address> seen;
  attempt([&] {
    for (Address member = reader.pointer(head); member != 0 && seen.insert(member).second;) {
      const Address following = reader.pointer(member, next);
      members.push_back(member);
      member = following;
    }
  });
  return members;
}

std::vector<Address> interpreters(Reader& reader) {
  return chain(reader, reader.build().interpreters, reader.layout().interpreter.next);
}

// 0 where the lock is a private variable.
Address gil_of(Reader& reader, Address interpreter) {
  const Layout& at = reader.layout();
  if (present(at.interpreter.gil)) return reader.pointer(interpreter, at.interpreter.gil);
  return present(at.runtime.gil) ? reader.build().runtime + at.runtime.gil : 0;
}

Address gil_holder(Reader& reader, Address interpreter) {
  const GilLayout& at = reader.layout().gil;
  if (reader.build().current_thread != 0) return reader.pointer(reader.build().current_thread);
  const Address gil = gil_of(reader, interpreter);
  const bool locked = gil != 0 && reader.get<std::int32_t>(gil, at.locked) > 0;
  return locked ? reader.pointer(gil, at.last_holder) : 0;
}

std::vector<PythonVariable> variables(Objects& objects, const std::vector<Binding>& bindings) {
  std::vector<PythonVariable> result;
  result.reserve(bindings.size());
  for (const Binding& binding : bindings) {
    result.push_back({binding.name, value_of(objects, binding.object)});
  }
  return result;
}

void add_namespace(Objects& objects, Address names, std::vector<Binding>& bindings) {
  std::vector<Binding> found;
  attempt([&] { add_bindings(objects, names, found); });
  const std::vector<Binding> shadowing = bindings;
  for (Binding& binding : found) {
    const bool shadowed =
        std::ranges::find(shadowing, binding.name, &Binding::name) != shadowing.end();
    if (!shadowed && !is_dunder(binding.name)) bindings.push_back(std::move(binding));
  }
}

// `threading._active` maps each pthread_t to its `Thread`.
void add_thread_names(Objects& objects, Address threading, std::map<Address, std::string>& names) {
  const Address active = find_in_dict(objects, threading, "_active");
  if (active == 0 || !objects.type_of(active).is("dict")) return;
  visit_dict(objects, active, [&](Address ident, Address thread) {
    const auto pthread = parse_integer(objects.integer(ident).value_or(""));
    // A thread that C has started gets a made-up name, which can outlive it.
    if (!pthread || objects.type_of(thread).name == "_DummyThread") return true;
    for (const auto& [attribute, value] : attributes(objects, thread)) {
      if ((attribute == "_name" || attribute == "_Thread__name") && objects.is_string(value))
        names[static_cast<Address>(*pthread)] = objects.string(value);
    }
    return true;
  });
}

bool has_array_interface(Objects& objects, Address object) {
  const TypeLayout& at = objects.layout().type;
  const Type& type = objects.type_of(object);
  // In every version, tp_as_buffer comes just before tp_flags.
  const Address buffer_methods = objects.pointer(type.address, at.flags - word_size);
  if (buffer_methods != 0 && objects.pointer(buffer_methods) != 0) return true;
  std::vector<Binding> bindings = attributes(objects, object);
  for (const Address base : type.mro)
    add_bindings(objects, objects.pointer(base, at.dict), bindings);
  return std::ranges::any_of(bindings, [](const Binding& each) {
    return each.name == "__dlpack__" || each.name == "__cuda_array_interface__";
  });
}

class InterpreterInMemory final : public Interpreter {
 public:
  InterpreterInMemory(const Memory& memory, Build build)
      : memory_(memory), build_(std::move(build)) {}

  [[nodiscard]] std::string version() const override { return build_.version; }

  [[nodiscard]] std::vector<PythonThread> threads() const override {
    Reader reader(memory_, build_);
    const Layout& at = build_.layout;
    std::vector<PythonThread> threads;
    for (const Address interpreter : interpreters(reader)) {
      Address holder = 0;
      attempt([&] { holder = gil_holder(reader, interpreter); });
      for (const Address state :
           chain(reader, interpreter + at.interpreter.threads, at.thread.next)) {
        attempt([&] {
          const Address pthread = reader.pointer(state, at.thread.thread_id);
          const Address record =
              present(at.thread.cframe) ? reader.pointer(state, at.thread.cframe) : 0;
          if (pthread != 0) threads.push_back({state, pthread, state == holder, record});
        });
      }
    }
    return threads;
  }

  [[nodiscard]] PythonStack stack(const PythonThread& thread) const override {
    Objects objects(memory_, build_);
    return stack_of(objects, thread);
  }

  [[nodiscard]] std::map<Address, std::string> thread_names() const override {
    Objects objects(memory_, build_);
    std::map<Address, std::string> names;
    // The module is reached through the outermost frame of any thread that it has started.
    for (const PythonThread& thread : threads()) {
      if (!names.empty()) break;
      const std::vector<PythonFrame> frames = stack_of(objects, thread).frames;
      if (frames.empty() || !frames.back().file.ends_with("threading.py")) continue;
      attempt(
          [&] { add_thread_names(objects, frame_globals(objects, frames.back().address), names); });
    }
    return names;
  }

  [[nodiscard]] bool is_gil_futex(Address futex) const override {
    Reader reader(memory_, build_);
    bool inside = false;
    for (const Address interpreter : interpreters(reader)) {
      attempt([&] {
        const Address gil = gil_of(reader, interpreter);
        if (gil != 0 && futex >= gil && futex < gil + build_.layout.gil.size) inside = true;
      });
    }
    return inside;
  }

  [[nodiscard]] std::vector<PythonVariable> locals(const PythonFrame& frame) const override {
    Objects objects = read_objects();
    std::vector<Binding> bindings;
    attempt([&] {
      bindings = frame_slots(objects, frame.address);
      const Address names = frame_namespace(objects, frame.address);
      // The compiler calls a comprehension's iterator ".0".
      std::erase_if(bindings, [&](const Binding& binding) {
        return binding.object == 0 || binding.name.starts_with('.') ||
               (names != 0 && is_dunder(binding.name));
      });
      add_namespace(objects, names, bindings);
    });
    return variables(objects, bindings);
  }

  [[nodiscard]] std::vector<PythonVariable> globals(const PythonFrame& frame) const override {
    Objects objects = read_objects();
    std::vector<Binding> bindings;
    attempt([&] { add_namespace(objects, frame_globals(objects, frame.address), bindings); });
    return variables(objects, bindings);
  }

  [[nodiscard]] PythonValue describe(Address object) const override {
    Objects objects = read_objects();
    return value_of(objects, object);
  }

  [[nodiscard]] std::string type_name(Address object) const override {
    Objects objects = read_objects();
    std::string name;
    attempt([&] { name = objects.type_of(object).short_name(); });
    return name;
  }

  [[nodiscard]] std::string provider_of(Address object, std::string_view attribute) const override {
    Objects objects = read_objects();
    std::string name;
    attempt([&] {
      if (const Type* type = defining_class(objects, object, attribute))
        name = qualified_name(objects, *type);
    });
    return name;
  }

  [[nodiscard]] bool offers_array(Address object) const override {
    Objects objects = read_objects();
    bool offers = false;
    attempt([&] { offers = has_array_interface(objects, object); });
    return offers;
  }

  [[nodiscard]] std::vector<PythonVariable> children(Address object, std::size_t start,
                                                     std::size_t count) const override {
    Objects objects = read_objects();
    return children_of(objects, object, start, count);
  }

  [[nodiscard]] std::optional<PythonValue> look_up(const PythonFrame& frame,
                                                   std::string_view expression) const override {
    Objects objects = read_objects();
    Address object = 0;
    bool is_certain = true;
    attempt([&] { object = follow_path(objects, frame.address, expression, is_certain); });
    if (object == 0) return std::nullopt;
    PythonValue value = value_of(objects, object);
    value.may_be_hidden = !is_certain;
    return value;
  }

 private:
  [[nodiscard]] Objects read_objects() const {
    Objects objects(memory_, build_);
    objects.summarize_array = summarize_array;
    return objects;
  }

  const Memory& memory_;
  Build build_;
};

}  // namespace

std::unique_ptr<Interpreter> Interpreter::open(const Memory& memory, const SymbolLookup& symbols,
                                               const std::string& module_path) {
  return std::make_unique<InterpreterInMemory>(memory,
                                               identify_build(memory, symbols, module_path));
}

}  // namespace sonde::cpython
