#pragma once

#include <termios.h>

#include <optional>

namespace sonde::cli {

// Sonde and the program take turns at one terminal, and each finds its modes as it left them.
// The modes that Sonde started with come back on every way out, a crash of its own included.
// There is one at a time.
class Terminal {
 public:
  // Unless `managed`, or if the standard input is no terminal, it does nothing.
  explicit Terminal(bool managed);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  // Returns whether the program had it.
  bool take();
  void give();
  // To a new program, which must not find the modes of the last.
  void give_afresh();

 private:
  bool taken_ = false;
  std::optional<termios> program_modes_;
};

}  // namespace sonde::cli
