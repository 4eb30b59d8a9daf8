// A pseudo-terminal that stands in for the terminal on the standard input.
#pragma once

#include <poll.h>
#include <termios.h>

#include <array>
#include <functional>
#include <string>

#include "base/descriptor.h"

namespace sonde::supervisor {

class TerminalRelay {
 public:
  // Whether the standard input is this process's controlling terminal, and is in its hands.
  static bool is_possible();

  // The new terminal starts with the modes and size of the real one.
  TerminalRelay();

  // The end for the programs. Close it once they have it.
  Descriptor& inner() { return inner_; }
  // Whether `fd` is the real terminal too.
  [[nodiscard]] bool stands_for(int fd) const;
  // The master, and the real terminal; -1 once closed.
  [[nodiscard]] std::array<int, 2> descriptors() const { return {master_.get(), outer_.get()}; }

  // Gets the interrupt key, and returns whether it has dealt with it.
  std::function<bool()> on_interrupt;

  // Makes the real terminal raw and reads it, if this process group is in the foreground.
  void take();
  // Puts its modes back, and stops reading it.
  void give_back();
  void copy_size() const;

  // What to poll, and what to do with the result.
  [[nodiscard]] std::array<pollfd, 2> sources() const;
  void serve(const std::array<pollfd, 2>& polled);
  // Shows what has been written so far.
  void drain();
  // False once the real terminal is lost, or no process has the new one open.
  [[nodiscard]] bool is_open() const { return static_cast<bool>(master_); }

 private:
  bool show_output();
  void read_keys();
  bool takes_as_interrupt(char key);

  Descriptor outer_;
  Descriptor master_;
  Descriptor inner_;
  termios own_modes_{};
  bool shares_output_ = false;  // with the rest of a pipeline
  bool is_taken_ = false;
  bool quotes_next_key_ = false;
  std::string unsent_keys_;
};

}  // namespace sonde::supervisor
