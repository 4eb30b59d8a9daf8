#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent_link/python_link.h"
#include "base/child.h"
#include "control/session_state.h"

namespace sonde {

// What is special about a process that Sonde did not start. It has no agent until one is needed,
// so that looking at a damaged program runs nothing in it. Everything here needs it halted, unless
// its comment says otherwise.
class Attachment {
 public:
  Attachment(SessionState& session, Inferior& inferior, CodeRunner& runner, PythonLink& python)
      : session_(session), inferior_(inferior), runner_(runner), python_(python) {}

  // Sonde is not the process's parent, so only the back end can tell its exit status. This keeps
  // that status, once the process has ended.
  void note_exit();
  [[nodiscard]] ExitStatus exit_status() const;
  // After an exec: runs until the loader is done, so that the agent can come before the first line.
  void run_to_entry();
  bool is_running_python();
  [[nodiscard]] bool lacks_agent() const { return !inferior_.agent && !has_failed_; }
  // Does nothing if no thread can safely call dlopen now. The caller tries again later.
  void load_agent();
  // Makes the agent take down what it has set up in Python. Sonde's socket must be closed.
  void dismiss_agent();

 private:
  bool is_loading_a_library();
  std::optional<ThreadId> make_safe_thread();
  [[nodiscard]] std::string agent_in_reach() const;
  Address find_function(std::string_view name);
  Address place_loader();
  void run_loader(ThreadId thread);

  SessionState& session_;
  Inferior& inferior_;
  CodeRunner& runner_;
  PythonLink& python_;
  bool has_failed_ = false;
  std::optional<ExitStatus> exit_;
};

}  // namespace sonde
