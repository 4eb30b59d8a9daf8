#pragma once

#include <memory>

#include "agent_link/python_link.h"
#include "breakpoints/detours.h"
#include "breakpoints/native_conditions.h"
#include "breakpoints/system_events.h"
#include "breakpoints/watchpoints.h"
#include "control/attach/attachment.h"
#include "control/inferior_call.h"
#include "control/pending_stops.h"
#include "control/plans/plan_stack.h"
#include "control/reverse/time_travel.h"
#include "control/session_state.h"
#include "control/stepping/traps.h"
#include "device/devices.h"
#include "inspect/inspector.h"

namespace sonde {

// All that Sonde keeps about the program that one process is running. An exec ends it. `Process`
// decides when the program runs; plans and the session use these parts.
struct ProgramImage {
  ProgramImage(SessionState& session, std::unique_ptr<Inferior> owned, ProcessState& state);

  // The stop on entry goes to the first process of the session that gets there, and to a program
  // that has replaced one in the middle of a step.
  [[nodiscard]] bool wants_entry_stop() const { return stops_on_entry || session.entry_pending; }
  bool take_entry_stop();
  // Whether an attached process lacks the agent that its breakpoints need.
  [[nodiscard]] bool wants_agent() const;
  // Removes what a forked child has inherited from its parent's debugger. The parent may be null.
  void clean_after_fork(const ProgramImage* parent);
  // Binds breakpoints in the modules that are new. True if the process must halt to plant them.
  bool bind_breakpoints();
  // Brings the halted program into line with the breakpoints.
  void plant_breakpoints();
  // Whether anything is armed or under way that needs the back end.
  [[nodiscard]] bool needs_backend() const;
  // Takes all that out of the halted program, and detaches the back end.
  void detach_backend();
  // Forgets the back end without a word to it.
  std::unique_ptr<Backend> drop_backend();

  SessionState& session;
  const std::unique_ptr<Inferior> owned_inferior;
  Inferior& inferior = *owned_inferior;
  InferiorCall runner;
  PythonLink python{inferior, runner, session.table};
  PythonQueries queries{inferior, runner};
  Inspector inspector{inferior, runner, queries};
  Sites sites{inferior, session.table};
  NativeConditions conditions{inferior, session.table};
  NativeHits hits{inferior, runner, session.table, session.policy};
  Detours detours{inferior, session.table, sites};
  Watchpoints watchpoints{inferior, inspector, session.table, session.policy, session.notifier};
  SystemEvents system_events{inferior, session.table, session.policy, session.notifier};
  Traps traps{inferior.memory};
  Devices devices;
  PendingStops pending{session.table, session.policy};
  PlanStack plans{python};
  TimeTravel time_travel{*this};
  std::unique_ptr<Attachment> attachment;  // if Sonde did not start the process
  bool stops_on_entry = false;
  bool has_undelivered_signal = false;  // so loading the agent must wait
  bool has_new_libraries = true;
  std::optional<ExitStatus> failure_status;  // in place of its own, once a kernel has failed

 private:
  std::uint64_t table_version_ = 0;
};

}  // namespace sonde
