#include "stack/stack.h"

#include <algorithm>

#include "base/files.h"
#include "base/source_paths.h"
#include "runtime/agent/paths.h"
#include "stack/marks.h"
#include "target/workspace.h"

namespace sonde {
namespace {

StackFrame python_frame(const cpython::PythonFrame& python, std::size_t machine,
                        UserCode& user_code, const std::string& folder) {
  const bool is_file = !python.file.empty() && !python.file.starts_with('<');
  const std::string file =
      is_file ? script_in_workspace(absolute_path(python.file, folder)) : python.file;
  return {.shown = {.kind = FrameKind::python,
                    .function = python.function,
                    .file = file,
                    .line = python.line,
                    .glue = std::string(user_code.glue_of_python(file))},
          .is_users = user_code.is_users_python(file) && user_code.glue_of_python(file).empty(),
          .machine = machine,
          .python = python};
}

void add_native_frames(Stack& stack, std::size_t index, bool runs_python, UserCode& user_code) {
  const MachineFrame& machine = stack.machine[index];
  const FrameKind kind =
      index < stack.kernel_machine_frames ? FrameKind::device : FrameKind::native;
  StackFrame frame{.shown = {.kind = kind, .function = "??", .pc = machine.registers.pc()},
                   .machine = index};
  if (!machine.module || machine.delivers_signal) {
    if (machine.delivers_signal) frame.shown.function = "<signal handler called>";
    frame.shown.caveat = machine.caveat;
    stack.frames.push_back(frame);
    return;
  }
  frame.shown.library = machine.module->path();
  if (!stack.names_glue && !UserCode::glue_of(*machine.module).empty()) {
    frame.shown.glue = UserCode::glue_of(*machine.module);
    frame.shown.caveat = machine.caveat;
    stack.frames.push_back(frame);
    return;
  }
  if (UserCode::glue_of(*machine.module).empty()) machine.module->download_debug_info();
  // Reading an interpreter's debug information would take longer than all the rest of a stop.
  const Address address = machine.registers.code_address();
  const bool by_symbol = index > 0 && UserCode::glue_of(*machine.module) == "CPython";
  for (const Scope& scope : by_symbol ? std::vector{machine.module->symbol_at(address)}
                                      : machine.module->scopes_at(address)) {
    frame.shown.function = scope.name.empty() ? "??" : scope.name;
    frame.shown.file = relocated_source(scope.file);
    frame.shown.line = scope.line;
    frame.shown.inlined = scope.inlined;
    frame.shown.glue = runs_python ? "CPython" : user_code.glue_of(*machine.module, scope);
    if (!scope.inlined) frame.shown.caveat = machine.caveat;
    frame.is_users = !frame.shown.hidden() && user_code.is_users(*machine.module, scope);
    stack.frames.push_back(frame);
    ++frame.inline_level;
  }
}

// One that is where the thread stands stays in sight.
void hide_pytorchs_relays(Stack& stack) {
  for (std::size_t i = stack.first_shown() + 1; i < stack.frames.size(); ++i) {
    StackFrame& frame = stack.frames[i];
    if (frame.python && !frame.is_users &&
        agent::is_pytorchs_relay(frame.shown.file, frame.shown.function))
      frame.shown.glue = "PyTorch";
  }
}

}  // namespace

std::size_t Stack::first_shown() const {
  const auto found =
      std::ranges::find_if(frames, [](const auto& each) { return !each.shown.hidden(); });
  return found != frames.end() ? static_cast<std::size_t>(found - frames.begin()) : 0;
}

const StackFrame* Stack::first_python() const {
  const auto found =
      std::ranges::find_if(frames, [](const StackFrame& each) { return each.python.has_value(); });
  return found != frames.end() ? &*found : nullptr;
}

std::size_t Stack::first_of_users() const {
  const auto found = std::ranges::find_if(frames, &StackFrame::is_users);
  return found != frames.end() ? static_cast<std::size_t>(found - frames.begin()) : first_shown();
}

std::vector<Frame> Stack::plain_frames() const {
  std::vector<Frame> plain;
  plain.reserve(frames.size());
  for (const StackFrame& frame : frames) plain.push_back(frame.shown);
  return plain;
}

// Each entry into the interpreter leaves a record on the C stack, and its Python frames belong to
// the native frame whose range holds that record. Names and counts would fail on an interpreter
// that is stripped, inlined or tail-calling.
void merge_frames(Stack& stack, const cpython::PythonStack& python, UserCode& user_code,
                  const std::string& folder) {
  auto next = python.frames.begin();
  for (std::size_t index = 0; index < stack.machine.size(); ++index) {
    const MachineFrame& machine = stack.machine[index];
    const auto lies_here = [&](const cpython::PythonFrame& frame) {
      return !machine.delivers_signal && frame.stack_address >= machine.registers.sp() &&
             frame.stack_address < machine.cfa;
    };
    // One whose place is unknown stays in front of the frames that called it.
    const auto placed = std::find_if(next, python.frames.end(), [&](const auto& frame) {
      return frame.stack_address != 0 && (lies_here(frame) || frame.stack_address > machine.cfa);
    });
    const bool runs_python = placed != python.frames.end() && lies_here(*placed);
    for (; runs_python && next != python.frames.end() && (next < placed || lies_here(*next));
         ++next) {
      stack.frames.push_back(python_frame(*next, index, user_code, folder));
      if (next < placed)
        stack.frames.back().shown.caveat = "its place among the native frames is unknown";
    }
    add_native_frames(stack, index, runs_python, user_code);
  }
  for (; next != python.frames.end(); ++next) {
    stack.frames.push_back(python_frame(*next, stack.machine.size() - 1, user_code, folder));
    stack.frames.back().shown.caveat = "its place among the native frames is unknown";
  }
  hide_pytorchs_relays(stack);
  end_at_greenlets_start(stack);
  mark_changed_files(stack);
  if (python.broken) {
    const auto last = std::find_if(stack.frames.rbegin(), stack.frames.rend(),
                                   [](const StackFrame& each) { return each.python.has_value(); });
    if (last != stack.frames.rend())
      last->shown.caveat = "the Python frames beyond this one can't be read";
  }
}

void stand_at(Stack& stack, const InlinePosition& inline_position) {
  const auto is_wanted = [&](const StackFrame& frame) {
    const MachineFrame& machine = stack.machine[frame.machine];
    return !frame.python && machine.module && !machine.delivers_signal &&
           machine.module->scopes_at(machine.registers.code_address())[frame.inline_level].id ==
               inline_position.scope;
  };
  const auto wanted = std::ranges::find_if(stack.frames, is_wanted);
  if (wanted == stack.frames.end()) return;
  if (inline_position.line > 0) wanted->shown.line = inline_position.line;
  stack.frames.erase(stack.frames.begin(), wanted);
}

void reveal_innermost(Stack& stack, bool signalled_itself) {
  auto frame = stack.frames.begin();
  while (signalled_itself && frame + 1 != stack.frames.end() && frame->shown.glue == "libc" &&
         (frame + 1)->shown.glue == "libc") {
    ++frame;
  }
  frame->shown.glue.clear();
}

}  // namespace sonde
