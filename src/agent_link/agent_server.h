#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent_link/mailboxes.h"
#include "base/descriptor.h"
#include "base/ids.h"
#include "runtime/agent/protocol.h"

namespace sonde {

// A request whose thread waits until it is answered or dropped.
struct AgentCall {
  ProcessId process = 0;
  agent::Request request;
  Descriptor connection;
  std::unique_ptr<TakenMailbox> mailbox;  // instead of the connection

  void answer(agent::Reply reply = {});
};

// The socket that agents connect to. Its name is in the abstract namespace, so no file is left
// behind; it admits only processes of this user and descendants of Sonde.
class AgentServer {
 public:
  AgentServer();

  [[nodiscard]] const std::string& name() const { return name_; }
  // Readable when `take_calls` has something to do.
  [[nodiscard]] int fd() const { return poller_.get(); }
  // Never waits: a thread can be frozen in the middle of a request.
  std::vector<AgentCall> take_calls();
  // An attached process, whoever owns it, and its descendants.
  void admit(ProcessId process) { attached_ = process; }
  // From now on, every agent finds itself dismissed.
  void close();

 private:
  struct Incoming {
    ProcessId process = 0;
    Descriptor connection;
    std::string bytes;
  };

  void accept_all();

  std::string name_;
  ProcessId attached_ = 0;
  Descriptor listener_;
  Descriptor poller_;
  std::vector<Incoming> incoming_;
};

}  // namespace sonde
