#pragma once

#include <optional>
#include <vector>

#include "base/child.h"
#include "stack/stack.h"

namespace sonde {

// A kernel's fault is no signal, though its status is that of SIGABRT.
inline constexpr ExitStatus kernel_fault_status{134, 0};

// A reason to stop, and what run control needs in order to show it and to go on from it.
struct StopInfo {
  enum class Outlook {
    goes_on,
    may_die,     // a fatal signal is about to be delivered, and the program may have a handler
    dies,        // the program has given up on the signal
    has_failed,  // the program goes on and learns of a kernel's failure, but the status is fixed
    must_be_killed,  // the program can't go on after a kernel's fault
  };

  struct Exception {
    std::string text;
    std::vector<StackFrame> frames;  // none for the first, whose frames the stop shows
  };

  Stop stop;
  std::optional<InlinePosition> inline_position;
  bool reveals_innermost = false;
  bool signalled_itself = false;
  bool in_python = false;             // the thread stands in the agent, with the GIL
  std::vector<StackFrame> unwound;    // by an exception; shown in front of the live ones
  std::vector<Exception> exceptions;  // the one that was raised, and then its relatives
  bool is_system_event = false;       // a signal or a system call that the user has asked for
  Outlook outlook = Outlook::goes_on;
  // What Sonde exits with, if it ends the program here. Not for `goes_on`.
  ExitStatus fatal_status;

  [[nodiscard]] bool is_fatal() const { return outlook != Outlook::goes_on; }
};

inline StopInfo kernel_fault(const FrameRef& frame, const std::string& description) {
  return {.stop = {StopReason::fault, frame, description},
          .outlook = StopInfo::Outlook::must_be_killed,
          .fatal_status = kernel_fault_status};
}

}  // namespace sonde
