#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

#include "agent_link/agent_server.h"
#include "breakpoints/breakpoint_policy.h"
#include "device/choice.h"
#include "device/cpu/reports.h"
#include "model/notifier.h"
#include "stack/user_code.h"

namespace sonde {

struct ProgramImage;
class Sanitizer;

// Starts back ends.
class Connector {
 public:
  Connector() = default;
  Connector(const Connector&) = delete;
  Connector& operator=(const Connector&) = delete;
  virtual ~Connector() = default;

  // Gives the image its back end, and its GPU if that can be debugged. Leaves the process halted.
  virtual void attach(ProgramImage& image) = 0;
};

// What all the processes of a session share.
struct SessionState {
  SessionState(EventLoop& loop, Listener& listener) : loop(loop), notifier(loop, listener) {}

  EventLoop& loop;
  Notifier notifier;
  BreakpointTable table;
  BreakpointPolicy policy{table, notifier};
  Reports reports{notifier};
  UserCode user_code;
  AgentServer server;
  Connector* connector = nullptr;
  std::string launch_folder;             // empty if Sonde did not start the program
  bool entry_pending = false;            // the first program to reach its entry stops there
  Vendor vendor = Vendor::none;          // whose gdb is the back end, if its GPU is to be debugged
  std::shared_ptr<Sanitizer> sanitizer;  // if the program runs under compute-sanitizer
  std::atomic<bool> cancelled = false;   // the user has given up on the evaluation

  // The event loop doesn't run during an inferior call, so the call does these on each tick.
  // The first gives the other processes their events. The second lets the caller's descendants
  // that began after `since` go on from stops that the user has not been shown.
  std::function<void()> serve_processes = [] {};
  std::function<void(ProcessId caller, std::chrono::steady_clock::time_point since)>
      resume_descendants = [](ProcessId, std::chrono::steady_clock::time_point) {};
};

}  // namespace sonde
