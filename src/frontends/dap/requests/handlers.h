// A request is one function and one line in its topic's table.
#pragma once

#include <string_view>
#include <vector>

#include "frontends/dap/client.h"
#include "frontends/dap/debug_session.h"
#include "frontends/dap/lifecycle.h"
#include "frontends/dap/wire/message.h"

namespace sonde::dap {

// One request, and what it may work on.
struct Call {
  const RequestHeader& header;
  Arguments arguments;
  const Client& client;
  Outbox& outbox;
  Lifecycle& lifecycle;
  DebugSession& debug_session;
  bool remote;                   // the editor came through a socket
  ChildSessions::LinkPtr child;  // null in the root session

  [[nodiscard]] Session& session() const { return debug_session.session(); }
  [[nodiscard]] References& references() const { return debug_session.references(); }
  [[nodiscard]] Sources& sources() const { return debug_session.sources(); }

  // Whether the process is one of this session's.
  [[nodiscard]] bool shows(ProcessId process) const {
    return child ? child->process == process : debug_session.children().owner_of(process) == 0;
  }
  [[nodiscard]] const Stop* current_stop() const {
    return debug_session.stops().current([this](ProcessId process) { return shows(process); });
  }
  // The frame that the editor shows first for the current stop. Throws if there is no stop.
  [[nodiscard]] FrameRef shown_frame() const {
    const Stop* stop = current_stop();
    if (stop == nullptr) throw still_running();
    return *references().shown_frame(stop->frame.thread.process);
  }
  // That of "frameId", or else the top frame of the current stop.
  [[nodiscard]] NumberedFrame frame_or_top() const {
    const int id = arguments.integer("frameId", 0);
    return id != 0 ? references().frame(id)
                   : references().top(session(), shown_frame().thread.thread);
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
