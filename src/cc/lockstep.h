#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cc/instruction.h"

namespace sonde::cc {

// Line numbers by file name.
using Lines = std::map<std::string, std::set<std::int64_t>>;

// Calls the runtime before each volatile access, and each access of unoptimised device code that
// may reach shared memory, so that a warp's lanes can make the access together.
// runtime/cpu/engine/lockstep.cpp has the rules.
class LockstepCalls {
 public:
  explicit LockstepCalls(const Lines& device_lines) : device_lines_(device_lines) {}

  // `rest` starts at the function's first label.
  void begin_function(std::span<const std::string_view> rest);
  void name_file(std::int64_t number, const std::string& name);
  // The assembly that goes before the instruction on the first of `rest`. It overwrites r11.
  std::string before(const Instruction& instruction, std::span<const std::string_view> rest,
                     std::int64_t file, std::string_view line);
  // The call that goes before a volatile access, in optimised code too.
  std::string before_volatile(std::span<const std::string_view> rest);
  // Whether the instruction on the first of `rest` lies in straight code from one __syncthreads to
  // the next that writes no memory. No lane can then tell whether the lanes keep together.
  [[nodiscard]] bool only_reads_between_barriers(std::span<const std::string_view> rest) const;

 private:
  std::string hook(std::string_view kind, std::span<const std::string_view> rest);
  void study_function();
  [[nodiscard]] bool may_read_flags(std::span<const std::string_view> rest) const;
  std::string filtered_call(std::string_view operand, std::uint32_t group,
                            std::span<const std::string_view> rest);

  const Lines& device_lines_;
  std::map<std::int64_t, const std::set<std::int64_t>*> files_;
  std::span<const std::string_view> function_;
  // These two are filled in at the function's first call.
  std::map<std::string_view, std::span<const std::string_view>> labels_;
  std::vector<std::int64_t> vectors_in_use_;  // by line
  std::uint32_t writes_ = 0;
  int calls_ = 0;
};

}  // namespace sonde::cc
