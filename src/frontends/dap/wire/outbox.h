#pragma once

#include <mutex>
#include <string>

#include "frontends/dap/wire/message.h"

namespace sonde::dap {

// Everything that goes to the editor. Any thread may use it. Once the editor has gone, messages
// are dropped: the `Inbox` reports that.
class Outbox {
 public:
  explicit Outbox(int fd) : fd_(fd) {}

  void respond(const RequestHeader& header, Json body = {});
  void refuse(const RequestHeader& header, const std::string& why);
  void event(const char* name, Json body = {});
  // Returns the request's number.
  int request(const char* command, Json arguments);

  // One line in the debug console.
  void say(const std::string& line, const char* category = "console");

  // Numbers the message, and returns that number.
  int send(Json message);

 private:
  int fd_;
  std::mutex mutex_;
  int last_seq_ = 0;
};

}  // namespace sonde::dap
