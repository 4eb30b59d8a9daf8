// The program's terminal. The editor runs `sonde dap --terminal SOCKET` in one of its own. That
// terminal belongs to the shell's session, so this relays it to a new one, which can become the
// program's controlling terminal. It passes the descriptors to the adapter, and ends when told.
// The program stays the adapter's child, so that tracing it needs no privilege.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/event_loop.h"
#include "base/sockets.h"

namespace sonde::dap {

// The adapter's side.
class BorrowedTerminal {
 public:
  struct Events {
    std::function<void()> on_ready;
    std::function<void(int signal)> on_signal;  // SIGHUP when the terminal is closed
  };

  BorrowedTerminal(EventLoop& loop, Events events);
  BorrowedTerminal(const BorrowedTerminal&) = delete;
  BorrowedTerminal& operator=(const BorrowedTerminal&) = delete;
  ~BorrowedTerminal();

  // What the editor must run.
  [[nodiscard]] const std::vector<std::string>& command() const { return command_; }
  [[nodiscard]] bool ready() const { return streams_.has_value(); }
  [[nodiscard]] std::array<int, 3> streams() const;
  // That of the terminal's shell, with whatever the user has activated there.
  [[nodiscard]] std::vector<std::string> environment() const;
  void give_back(int exit_code);

 private:
  void accept();
  void read_link();
  void stop_listening();

  EventLoop& loop_;
  Events events_;
  std::optional<TemporarySocket> socket_;
  std::vector<std::string> command_;
  Descriptor link_;
  std::optional<std::array<Descriptor, 3>> streams_;
  EventLoop::Subscription reading_;
};

// The terminal's side. Returns the program's exit status.
int lend_terminal(const std::string& socket);

}  // namespace sonde::dap
