// What the agent's requests mean. runtime/agent/protocol.h lists them.
#pragma once

#include <map>
#include <optional>

#include "control/program_image.h"

namespace sonde {

// For a request that only tells or fetches something, which can be answered in any state and
// without the back end. Nothing for any other request.
std::optional<agent::Reply> take_news(ProgramImage& image, const agent::Request& request);

// The requests of a running process. To stop, a thread is told to run into the agent's marker,
// which is a trap. So a Python stop, a kernel stop and a crash all end in a halt.
class AgentRequests {
 public:
  struct Response {
    agent::Reply reply;
    bool needs_halt = false;  // before the reply is sent, so that the thread can't outrun it
  };

  explicit AgentRequests(ProgramImage& image) : image_(image) {}

  // Whether it is another thread's breakpoint, which must wait for the step that is under way.
  [[nodiscard]] bool must_wait(const agent::Request& request) const;
  Response respond(const agent::Request& request);

  // Whether a thread is on its way to the marker.
  [[nodiscard]] bool expects_marker() const { return !expected_.empty(); }
  // For a thread that has reached it. Nothing if the process goes on.
  std::optional<StopInfo> examine_marker(ThreadId thread);

 private:
  struct Expected {
    agent::Request request;
    std::optional<StopInfo> info;  // if the reason is known before the halt
  };

  Response stop_at_marker(const agent::Request& request, std::optional<StopInfo> info);
  Response respond_to_start(const agent::Request& request);
  Response respond_to_launch(const agent::Request& request);
  std::optional<StopInfo> examine_arrival(const agent::Request& request);

  ProgramImage& image_;
  std::map<ThreadId, Expected> expected_;
};

}  // namespace sonde
