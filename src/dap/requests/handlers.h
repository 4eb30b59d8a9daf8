// A request is one function and one line in its topic's table.
#pragma once

#include <string_view>
#include <vector>

#include "dap/client.h"
#include "dap/debuggee.h"
#include "dap/lifecycle.h"
#include "dap/wire/message.h"

namespace sonde::dap {

// One request, and what it may work on.
struct Call {
  const Ticket& ticket;
  Arguments arguments;
  const Client& client;
  Outbox& outbox;
  Lifecycle& lifecycle;
  Debuggee& debuggee;
  bool remote;  // the editor came through a socket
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

// For `initialize`.
Json exception_filters();

}  // namespace sonde::dap
