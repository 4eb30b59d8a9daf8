// Each process but the first gets a session of its own in the editor. They are views of the one
// `Session`: the editor starts another adapter for each, whose `Relay` connects to this one.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/sockets.h"
#include "frontends/dap/wire/inbox.h"
#include "model/model.h"

namespace sonde::dap {

// In a child's configuration: its parent's "socket", and its "process".
constexpr const char* parent_attribute = "sondeParent";

class ChildSessions {
 public:
  struct Link {
    explicit Link(Descriptor connection) : socket(std::move(connection)), outbox(socket.get()) {}

    Descriptor socket;
    Outbox outbox;
    ProcessId process = 0;  // 0 before its first request, and once the session is over
    bool configured = false;
  };
  using LinkPtr = std::shared_ptr<Link>;

  ChildSessions(EventLoop& loop, Inbox& inbox, Outbox& root)
      : loop_(loop), inbox_(inbox), root_(root) {}

  std::function<void(const LinkPtr&, const Message&)> on_message;
  // The process has lived long enough to be worth a session.
  std::function<void(ProcessId)> on_long_lived;
  // It is now known where the process is shown: in its own session, or after all in the root.
  std::function<void(ProcessId)> on_settled;

  // Without this, every process is shown in the root. `request` and `arguments` began the root.
  void enable(const std::string& request, const Json& arguments);

  void note_start(ProcessId process);
  // Asks the editor for the session, unless it has been asked.
  void invite(const ProcessInfo& process);
  void on_response(const Message& response);
  // False if the process has ended or been given up meanwhile.
  bool admit(const LinkPtr& link, ProcessId process);
  void note_configured(Link& link);
  void end(ProcessId process);
  void end_all();

  // The process itself if it has a session or is to get one, and 0 if the root shows it.
  [[nodiscard]] ProcessId owner_of(ProcessId process) const;
  // Null while its session is being made.
  [[nodiscard]] Outbox* outbox_of(ProcessId process) const;
  void broadcast(const char* event, const Json& body) const;

 private:
  struct Child {
    int invitation = 0;
    LinkPtr link;
    EventLoop::Subscription timer;
  };

  void accept();
  void leave_to_root(ProcessId process);

  EventLoop& loop_;
  Inbox& inbox_;
  Outbox& root_;
  std::string request_;
  Json inherited_;
  std::optional<TemporarySocket> socket_;
  EventLoop::Subscription arrivals_;
  std::map<ProcessId, Child> children_;
};

}  // namespace sonde::dap
