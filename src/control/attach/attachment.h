#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent_link/python_link.h"
#include "base/child.h"
#include "control/inferior_call.h"
#include "control/session_state.h"
#include "inferior/inferior.h"

namespace sonde {

// What is special about a process that Sonde did not start. It has no agent until one is needed,
// so that looking at a damaged program runs nothing in it. Everything here needs it halted.
class Attachment {
 public:
  Attachment(SessionState& context, Inferior& inferior, Excursions& excursions, PythonLink& python);

  // With no agent to report them, libraries and the end are learnt from gdb.
  void watch_tracer();
  // As far as gdb has told. It needs no halt.
  ExitStatus exit_status();
  // After an exec: until the loader is done, so that the agent can come before the first line.
  void run_to_entry();
  bool is_running_python();
  [[nodiscard]] bool lacks_agent() const { return !inferior_.agent && !has_failed_; }
  // False if this is no moment for it, but a later one may be.
  bool load_agent();
  // Makes the agent take down what it has set up in Python. Sonde's socket must be closed.
  void dismiss_agent();
  // Undoes what a killed gdb has left and the agent can't. It needs no halt.
  void mend_after_lost_tracer();

 private:
  bool is_blocked(ThreadId thread);
  bool is_loading_a_library();
  std::optional<ThreadId> find_safe_thread();
  std::optional<ThreadId> make_safe_thread();
  [[nodiscard]] std::string agent_in_reach() const;
  Address find_function(std::string_view name);
  Address place_loader();
  void run_loader(ThreadId thread);

  SessionState& context_;
  Inferior& inferior_;
  Excursions& excursions_;
  PythonLink& python_;
  bool has_failed_ = false;
  std::optional<ExitStatus> exit_;
};

}  // namespace sonde
