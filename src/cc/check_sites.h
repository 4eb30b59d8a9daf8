#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cc/instruction.h"
#include "cc/locals.h"
#include "cc/rtl.h"

namespace sonde::cc {

// Writes the checks of runtime/cpu/module_abi.h into one function after another.
class CheckSites {
 public:
  // The user's line that an instruction comes from. `line` is empty in a library's header.
  struct Source {
    std::int64_t file;
    std::string_view line;
  };

  struct Added {
    std::string before, after;
  };

  explicit CheckSites(std::span<const std::string_view> lines);

  // `rest` starts at the label of the function's first instruction, such as ".LFB3:".
  void begin_function(std::string_view symbol, std::span<const std::string_view> rest);
  // Marks the place where the prologue has ended. `end_function` fills it in if there is need.
  void end_prologue(const std::string& out);
  void end_function(std::string& out);
  void arrive(std::string_view label) { frame_.arrive(label); }

  // `rest` starts at the instruction.
  Added check(const Instruction& instruction, const RtlMemory& memory,
              std::span<const std::string_view> rest, Source source, bool names_variable);
  // For a frame that has just grown by `size` bytes.
  std::string new_frame(unsigned int size) {
    return site_text({.access = Access::new_frame, .traits = size}, {});
  }

 private:
  using Access = sonde_cpu::module_abi::Access;

  struct Site {
    Access access;
    int size = 0;
    int alignment = 1;
    unsigned int traits = 0;
    const LocalVariable* local = nullptr;
  };

  bool is_needed_in_frame(Site& site, std::string_view operand, Source source);
  [[nodiscard]] unsigned int traits_of(Access access, const RtlMemory& memory) const;
  std::string site_text(const Site& site, Source source);
  [[nodiscard]] std::string locals_table() const;

  LocalsByFunction locals_;
  FrameLayout frame_;
  unsigned int atomic_traits_ = 0;  // of the function's atomic accesses
  bool is_atomic_class_ = false;
  bool bypasses_cache_ = false;
  bool calls_cas_ = false;
  bool has_users_lines_ = false;
  bool names_locals_ = false;
  bool reads_unwritten_ = false;
  std::size_t prologue_end_ = std::string::npos;
  int functions_ = 0;
  int labels_ = 0;
};

}  // namespace sonde::cc
