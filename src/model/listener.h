#pragma once

#include <string>

#include "model/model.h"

namespace sonde {

// What a session tells its front end.
// Called from the event loop, never from inside a request, so it may make requests.
class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  virtual ~Listener() = default;

  virtual void on_stop(const Stop& stop) = 0;
  // The launched program has ended, and so has the session. Breakpoints can still be listed.
  virtual void on_exit(const Exit& exit) = 0;
  // It bound, moved or came unbound. Not called for what `add_breakpoint` itself returned.
  virtual void on_breakpoint_changed(const Breakpoint& breakpoint) = 0;
  // The session removed it: it was temporary, or its watched variable went out of scope.
  virtual void on_breakpoint_removed(BreakpointId id) = 0;
  virtual void on_log(BreakpointId id, const std::string& message) = 0;
  // Something that the user should know.
  virtual void on_notice(const std::string& message) = 0;
  virtual void on_warning(const Warning& warning) { on_notice(to_string(warning)); }
  // Something failed outside a request, and the session goes on.
  virtual void on_error(const std::string& message) = 0;
  // The session can't go on, and its processes have been ended. `code` is from base/status.h.
  virtual void on_failure(const std::string& message, int code) = 0;
  // A followed process began or ended.
  virtual void on_process(ProcessId id, bool alive) = 0;
};

}  // namespace sonde
