#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "agent_link/agent_server.h"
#include "backend/gdb/gdb_backend.h"
#include "breakpoints/breakpoint_table.h"
#include "device/choice.h"
#include "session/session.h"
#include "stack/user_code.h"

namespace sonde {

class Sanitizer;

// What all the processes of a session share.
struct SessionState {
  EventLoop& loop;
  BreakpointTable table;
  UserCode user_code;
  AgentServer server;
  // Counts the changes that the user has made to the table.
  std::uint64_t table_version = 0;
  // The last number given to a configuration or a step. A forked child inherits both, so they are
  // unique in the session.
  std::uint64_t last_serial = 0;
  bool entry_pending = false;
  Vendor vendor = Vendor::none;          // whose gdb is the tracer, if its GPU is to be debugged
  std::shared_ptr<Sanitizer> sanitizer;  // if the program runs under compute-sanitizer
  std::atomic<bool> cancelled = false;

  // Passes news to the listener, from the event loop.
  std::function<void(std::function<void(Listener&)>)> tell;
  std::function<std::unique_ptr<gdb::Tracer>()> make_tracer;
  // Takes the agents' new requests to their processes.
  std::function<void()> collect_calls;
  std::function<void(BreakpointId, const std::string& problem)> on_malformed;
  std::function<void(const std::string& message, int code)> fail;

  void notice(const std::string& message) const {
    tell([message](Listener& listener) { listener.on_notice(message); });
  }
  void error(const std::string& message) const {
    tell([message](Listener& listener) { listener.on_error(message); });
  }
  void retire(BreakpointId id) {
    table.remove(id);
    ++table_version;
    tell([id](Listener& listener) { listener.on_breakpoint_removed(id); });
  }
};

}  // namespace sonde
