// One thread's kernel, native and Python frames, in their true order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cpython/interpreter.h"
#include "model/model.h"
#include "stack/user_code.h"
#include "target/unwinder.h"

namespace sonde {

struct StackFrame {
  Frame shown;
  bool is_users = false;
  // In `Stack::machine`: the frame itself, or the interpreter's frame that runs it.
  std::size_t machine = 0;
  std::size_t inline_level = 0;  // among the scopes at its address
  std::optional<cpython::PythonFrame> python;
};

struct Stack {
  std::vector<MachineFrame> machine;
  std::size_t kernel_machine_frames = 0;  // this many, at the start, are a kernel thread's
  std::vector<StackFrame> frames;
  bool names_glue = true;  // else the frames of glue libraries are "??"

  // The innermost frame that isn't hidden, or else 0.
  [[nodiscard]] std::size_t first_shown() const;
  // The innermost frame of the user's, or else `first_shown`.
  [[nodiscard]] std::size_t first_of_users() const;
  // The innermost Python frame, or null.
  [[nodiscard]] const StackFrame* first_python() const;
  // As a front end sees them.
  [[nodiscard]] std::vector<Frame> plain_frames() const;
};

// Where in its innermost function a thread has stopped. One address can stand for several lines
// and inlined calls, and the user has asked for one of them.
struct InlinePosition {
  std::uint64_t scope = 0;
  int line = 0;
};

// Fills in `frames`. Python files with relative names lie in `folder`.
void merge_frames(Stack& stack, const cpython::PythonStack& python, UserCode& user_code,
                  const std::string& folder);
// Drops the inlined calls inside the position's scope.
void stand_at(Stack& stack, const InlinePosition& inline_position);
// Shows the frame that crashed or hit a breakpoint, glue or not. If the thread sent itself a
// signal, that is libc's outermost function, such as abort.
void reveal_innermost(Stack& stack, bool signalled_itself);

}  // namespace sonde
