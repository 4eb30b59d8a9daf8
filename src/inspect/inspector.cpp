#include "inspect/inspector.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "backend/printers.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "inspect/gdb_commands.h"
#include "inspect/pointed_arrays.h"
#include "inspect/python_evaluation.h"
#include "inspect/value_functions.h"
#include "target/cython.h"
#include "values/arrays/numpy.h"
#include "values/python.h"

namespace sonde {
namespace {

bool is_plain_name(std::string_view text) {
  const auto is_letter = [](unsigned char byte) { return std::isalpha(byte) != 0 || byte == '_'; };
  return !text.empty() && is_letter(text.front()) &&
         std::ranges::all_of(
             text, [&](unsigned char byte) { return is_letter(byte) || std::isdigit(byte) != 0; });
}

// Cython gives a traceback an empty Python frame for each of its functions.
void refuse_ended_cython(const StackFrame& frame) {
  if (!CythonMap::is_source(frame.shown.file)) return;
  throw Error(
      ErrorCode::evaluation,
      fmt::format("{} has returned, and Cython keeps none of its variables", frame.shown.function),
      "`catch raise` stops while it still has them.");
}

}  // namespace

void Inspector::forget_handles() {
  first_handle_ += openables_.size();
  openables_.clear();
  native_.release();
}

StackFrame Inspector::frame_at(const FrameRef& frame) {
  const std::vector<StackFrame>& frames = inferior_.stack(frame.thread).frames;
  if (frame.index >= frames.size()) {
    throw Error(ErrorCode::usage, fmt::format("there is no frame {}", frame.index));
  }
  return frames[frame.index];
}

Value Inspector::describe(const values::Shown& shown) {
  std::uint64_t handle = 0;
  if (shown.child_count > 0) {
    handle = (static_cast<std::uint64_t>(inferior_.id) << handle_bits) + first_handle_ +
             openables_.size();
    openables_.push_back(shown.children);
  }
  Value value{shown.text,    shown.type,       handle,       shown.child_count,
              shown.indexed, shown.expression, shown.address};
  if (const auto& array = shown.array)
    value.elements = {array->data, array->element.name, array->element.size, array->shape};
  return value;
}

std::vector<Variable> Inspector::describe(const std::vector<values::Shown>& all) {
  std::vector<Variable> variables;
  variables.reserve(all.size());
  for (const values::Shown& shown : all) variables.push_back({shown.name, describe(shown)});
  return variables;
}

std::vector<Variable> Inspector::describe(const std::vector<cpython::PythonVariable>& variables) {
  std::vector<Variable> described;
  described.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    described.push_back({name, describe(values::show(scene(), value, name))});
  }
  return described;
}

// JAX and TensorFlow keep their arrays in structures that change with each release, so they are
// asked.
void Inspector::ask_for_opaque_arrays(const FrameRef& frame, std::vector<Variable>& variables) {
  std::vector<Variable*> opaque;
  std::string names;
  for (Variable& each : variables) {
    const std::string& type = each.value.type;
    if (type != "ArrayImpl" && type != "EagerTensor" && type != "ResourceVariable") continue;
    opaque.push_back(&each);
    names += each.name + " ";
  }
  if (opaque.empty() || !inferior_.agent_runs_python) return;
  const std::string answer =
      queries_.ask(frame, agent::Job::Kind::evaluate, "$arrays(" + names + ")").value_or("");
  const std::vector<std::string_view> lines = split(answer, '\n');
  for (std::size_t i = 0; i < opaque.size() && i < lines.size(); ++i) {
    if (lines[i].empty()) continue;
    values::Shown shown =
        values::show(scene(), values::parse_listed_array(lines[i]), opaque[i]->name);
    shown.type = opaque[i]->value.type;
    opaque[i]->value = describe(shown);
  }
}

std::vector<Variable> Inspector::locals(const FrameRef& ref) {
  const StackFrame frame = frame_at(ref);
  if (frame.python) {
    refuse_ended_cython(frame);
    std::vector<Variable> variables = describe(inferior_.python()->locals(*frame.python));
    ask_for_opaque_arrays(ref, variables);
    return variables;
  }
  const ModulePtr module = inferior_.stack(ref.thread).machine[frame.machine].module;
  if (frame.shown.line == 0 && module && module->is_lost()) {
    throw Error(
        ErrorCode::evaluation,
        fmt::format(
            "{} was replaced or deleted after it was loaded, so the variables of {} can't be read",
            base_name(module->path()), frame.shown.function),
        inferior_.core ? "Give --sysroot a folder that has the old file."
                       : "As root, Sonde can read the mapping itself.");
  }
  if (frame.shown.line == 0) {
    throw Error(ErrorCode::evaluation,
                fmt::format("{} has no debug information, so its variables can't be read",
                            frame.shown.function),
                "Rebuild it with -g.");
  }
  std::vector<values::Shown> shown = native_.locals(ref);
  add_pointed_arrays(inferior_, scene(), ref, shown);
  return describe(shown);
}

std::vector<Variable> Inspector::globals(const FrameRef& ref) {
  const StackFrame frame = frame_at(ref);
  if (frame.python) return describe(inferior_.python()->globals(*frame.python));
  std::vector<Variable> variables;
  if (frame.shown.kind != FrameKind::device) return variables;
  for (const char* name : {"threadIdx", "blockIdx", "blockDim", "gridDim"}) {
    variables.push_back({name, evaluate(ref, name, false)});
  }
  return variables;
}

std::vector<Variable> Inspector::registers(const FrameRef& ref) {
  const StackFrame frame = frame_at(ref);
  const Registers& registers = inferior_.stack(ref.thread).machine[frame.machine].registers;
  std::vector<Variable> variables;
  for (std::size_t which = 0; which < arch::register_count && !frame.python; ++which) {
    if (!registers.has(which)) continue;
    const std::string name(arch::register_names.at(which));
    const std::uint64_t value = registers.values.at(which);
    variables.push_back(
        {name, {.text = fmt::format("{:#x}", value), .expression = "$" + name, .address = value}});
  }
  return variables;
}

std::vector<Variable> Inspector::children(std::uint64_t handle, std::size_t start,
                                          std::size_t count) {
  const std::uint64_t index = handle % gpu_bit - first_handle_;
  if (index >= openables_.size()) {
    throw Error(ErrorCode::wrong_state, "that value is from an earlier stop", "Evaluate it again.");
  }
  return describe(openables_[index](start, count));
}

// These lie where each release of PyTorch puts them, so its own getters are asked.
std::optional<values::Shown> Inspector::ask_for_autograd_state(const FrameRef& ref,
                                                               std::string_view expression) {
  const std::size_t dot = expression.rfind('.');
  const std::string_view name = expression.substr(dot + 1);
  if (dot == std::string_view::npos || !inferior_.agent_runs_python ||
      (name != "requires_grad" && name != "grad_fn" && name != "is_leaf"))
    return std::nullopt;
  const auto tensor = inferior_.python()->look_up(
      frame_at(ref).python.value_or(cpython::PythonFrame{}), expression.substr(0, dot));
  if (!tensor || !inferior_.python()->provider_of(tensor->object, name).starts_with("torch._C."))
    return std::nullopt;
  const auto text = queries_.ask(ref, agent::Job::Kind::evaluate,
                                 fmt::format("$autograd_state({} {})", tensor->object, name));
  return text ? std::optional(values::Shown{.text = *text}) : std::nullopt;
}

values::Shown Inspector::look_in_python(const FrameRef& ref, const std::string& source,
                                        bool may_run_code) {
  refuse_ended_cython(frame_at(ref));
  const cpython::PythonFrame frame = frame_at(ref).python.value_or(cpython::PythonFrame{});
  const std::optional<cpython::PythonValue> seen = inferior_.python()->look_up(frame, trim(source));
  if (seen && !(seen->may_be_hidden && may_run_code)) {
    values::Shown shown = values::show(scene(), *seen, source);
    if (shown.array || !may_run_code) return shown;
    // An array with no repr() of its own is asked for its elements.
    const bool is_opaque = seen->text.starts_with('<');
    if (seen->exact && !(is_opaque && inferior_.python()->offers_array(seen->object))) return shown;
  }
  if (auto part = values::look_up_block_part(scene(), frame, trim(source))) return *part;
  if (!may_run_code) {
    if (auto part = values::look_up_slice(scene(), frame, trim(source))) return *part;
    if (auto state = ask_for_autograd_state(ref, trim(source))) return *state;
    const std::string_view name = trim(source).substr(0, trim(source).find_first_of(".["));
    if (is_plain_name(name) && !inferior_.python()->look_up(frame, name))
      throw WouldRunCode(fmt::format("this frame has no local or global variable `{}`", name));
    throw WouldRunCode("that would run code in the program");
  }
  if (auto result = evaluate_in_python(inferior_, runner_, scene(), ref.thread, frame.depth, source,
                                       contains(source, "(") ? "" : source))
    return *result;
  if (auto read = seen ? values::show(scene(), *seen, source)
                       : values::look_up_slice(scene(), frame, trim(source))) {
    read->text += "  (read from memory: Python can't run here)";
    return *read;
  }
  throw Error(ErrorCode::evaluation, "Python can't safely run where the program has stopped",
              "Names, attributes and subscripts can still be read; `next` reaches a safe place.");
}

values::Shown Inspector::look(const FrameRef& ref, const std::string& expression,
                              bool may_run_code) {
  const Look inner = [&](const std::string& argument) { return look(ref, argument, may_run_code); };
  // A core runs no code, but its arrays can be saved.
  std::optional<std::string> text;
  native_.keeping_results([&] {
    text = call_value_function(expression, scene(), inner, may_run_code || inferior_.core);
  });
  if (text) return {.text = *text};
  const std::optional<std::string> unevaluated = argument_of_whatis(expression);
  if (frame_at(ref).python)
    return look_in_python(ref, unevaluated.value_or(expression), may_run_code);
  if (unevaluated) return {.type = native_.type_of(ref, *unevaluated)};
  values::Shown shown = native_.evaluate(ref, expression, may_run_code);
  if (may_have_effects(expression)) inferior_.forget_stacks();
  add_pointed_arrays(inferior_, scene(), ref, {&shown, 1});
  return shown;
}

Value Inspector::evaluate(const FrameRef& ref, const std::string& expression, bool may_run_code) {
  return describe(look(ref, expression, may_run_code));
}

Value Inspector::assign(const FrameRef& ref, const std::string& target,
                        const std::string& expression) {
  if (!frame_at(ref).python) {
    const values::Shown shown = native_.assign(ref, target, expression);
    inferior_.forget_stacks();
    return describe(shown);
  }
  evaluate(ref, fmt::format("{} = ({})", trim(target), expression), true);
  // A call in the target is not made again.
  return may_have_effects(target) ? Value{.text = "<assigned>"} : evaluate(ref, target, true);
}

std::string Inspector::gdb_command(const FrameRef& ref, const std::string& command) {
  constexpr std::string_view source = "source ";
  const bool has_printers = command.starts_with(source) && command.ends_with(".py");
  if (!has_printers) check_gdb_command(command);
  FrameRef native_frame = ref;
  const std::vector<StackFrame>& frames = inferior_.stack(ref.thread).frames;
  while (frame_at(native_frame).python && native_frame.index + 1 < frames.size())
    ++native_frame.index;
  std::string printed;
  runner_.with_calls([&] {
    inferior_.in_frame(native_frame, [&](NativeFrame& view) {
      printed = has_printers ? add_printer_file(view, absolute_path(command.substr(source.size()),
                                                                    current_folder()))
                             : view.run_command(command);
    });
  });
  inferior_.forget_stacks();
  return printed;
}

}  // namespace sonde
