// A request is one function and one line in its topic's table.
#pragma once

#include <string_view>
#include <vector>

#include "frontends/dap/client.h"
#include "frontends/dap/debuggee.h"
#include "frontends/dap/lifecycle.h"
#include "frontends/dap/wire/message.h"

namespace sonde::dap {

// One request, and what it may work on.
struct Call {
  const Ticket& ticket;
  Arguments arguments;
  const Client& client;
  Outbox& outbox;
  Lifecycle& lifecycle;
  Debuggee& debuggee;
  bool remote;                   // the editor came through a socket
  ChildSessions::LinkPtr child;  // null in the root session

  // Whether the process is one of this session's.
  [[nodiscard]] bool shows(ProcessId process) const {
    return child ? child->process == process : debuggee.children().owner_of(process) == 0;
  }
  [[nodiscard]] const Stop* latest_stop() const {
    return debuggee.stops().latest([this](ProcessId process) { return shows(process); });
  }
  [[nodiscard]] const Stop& require_stop() const {
    const Stop* stop = latest_stop();
    if (stop == nullptr) throw still_running();
    return *stop;
  }
  // That of "frameId", or else the top frame of the latest stop.
  [[nodiscard]] NumberedFrame frame_or_top() const {
    const int id = arguments.integer("frameId", 0);
    return id != 0 ? debuggee.stops().frame(id)
                   : debuggee.stops().top(debuggee.session(), require_stop().frame.thread.thread);
  }
};

enum class Needs {
  nothing,
  no_session,  // before `launch` or `attach`
  session,     // after one of them
  program,     // while the program lives
};

struct Handler {
  std::string_view command;
  Needs needs;
  // Returns the response's body, or `answered_later()`. Throws `Error`.
  Json (*answer)(const Call&);
  std::vector<const char*> capabilities;
};

using Handlers = std::vector<Handler>;

inline Json answered_later() {
  return Json::value_t::discarded;
}

Handlers lifecycle_handlers();
Handlers breakpoint_handlers();
Handlers running_handlers();
Handlers stack_handlers();
Handlers variable_handlers();
Handlers console_handlers();
Handlers memory_handlers();
Handlers source_handlers();
Handlers kernel_handlers();
Handlers plot_handlers();
// In a child session, these take the place of those of the same name.
Handlers child_handlers();

// For `initialize`.
Json exception_filters();

}  // namespace sonde::dap
