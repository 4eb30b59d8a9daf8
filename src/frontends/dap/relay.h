#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/descriptor.h"
#include "base/event_loop.h"
#include "frontends/dap/wire/framing.h"
#include "frontends/dap/wire/outbox.h"

namespace sonde::dap {

// The adapter of a child session. It passes messages between the editor and the adapter that has
// the program.
class Relay {
 public:
  // `on_disconnect` is called once the editor's `disconnect` has been answered.
  Relay(EventLoop& loop, Outbox& editor, const std::string& socket,
        std::function<void()> on_disconnect);

  void forward(const RequestHeader& header, const Json& arguments);

 private:
  void read_parent();
  void pass_back(Json message);
  void answer_alone(const RequestHeader& header);

  Outbox& editor_;
  std::function<void()> on_disconnect_;
  Descriptor parent_;
  EventLoop::Subscription reading_;
  Deframer deframer_;
  std::map<int, RequestHeader> unanswered_;
  bool terminated_ = false;
};

}  // namespace sonde::dap
