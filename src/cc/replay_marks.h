// What `sonde cc -G` adds to a function so that a launch can be replayed: runtime/cpu/replay_abi.h.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cc/instruction.h"

namespace sonde::cc {

class ReplayMarks {
 public:
  // `rest` starts at the label.
  void note_label(std::string_view label, std::span<const std::string_view> rest);
  // The label to put on a pad. `line` is 0 outside the user's files.
  std::string label_pad(std::int64_t file, std::int64_t line);
  // The table of the function's pads.
  std::string end_function();

  // What to put before a call of the C library that the runtime may divert. It loads the callee.
  static std::string load_callee(const Instruction& instruction);
  // The instruction with its tick, if it is a call, a return or a jump backwards.
  std::optional<std::string> rewrite(const Instruction& instruction, std::string_view line);

  // The bytes by which the instruction grows the frame; 0 if it doesn't.
  static unsigned int frame_growth(const Instruction& instruction);

 private:
  std::map<std::string_view, bool> labels_;  // so far in this function: whether each reads flags
  std::string pads_;
  int count_ = 0;
};

}  // namespace sonde::cc
