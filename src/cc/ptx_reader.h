// What the lowering of each family of PTX instructions has in common.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cc/ptx_registers.h"
#include "cc/ptx_syntax.h"

namespace sonde::cc::ptx {

// `list` has words with spaces between them.
bool is_listed(std::string_view word, std::string_view list);
int width_of(std::string_view type);

// Reads one instruction's name and operands. Whatever doesn't fit throws `Unsupported`.
class InstructionReader {
 public:
  InstructionReader(const Statement& instruction, const Registers& registers);

 protected:
  void require(bool condition) const;
  // Returns the code, if each word of the name has been taken.
  [[nodiscard]] std::string finished(std::string code) const;

  // Takes the words of the instruction's name that are in the list, and returns the first.
  std::string take(std::string_view list);
  bool has(std::string_view list) { return !take(list).empty(); }
  bool is_shared() { return has("shared shared::cta"); }
  // Returns whether one of them adds an operand, the cache's policy.
  bool take_cache_hints();

  [[nodiscard]] const std::string& type(std::size_t index = 0) const;
  [[nodiscard]] std::size_t count() const { return instruction_.operands.size(); }
  [[nodiscard]] const Operand& operand(std::size_t index) const;
  [[nodiscard]] std::string source(std::size_t index) const;
  [[nodiscard]] std::string address(std::size_t index, bool in_shared, std::string_view size) const;

  [[nodiscard]] std::string result(std::string_view value) const;
  // For a destination `d` or `d|p`.
  [[nodiscard]] std::string results(std::string_view value, std::string_view first,
                                    std::string_view second) const;
  // Gives each register of the destination its element of the array `parts`.
  [[nodiscard]] std::string results_from_parts(std::size_t expected) const;

  const Statement& instruction_;
  const Registers& registers_;
  const std::string& opcode_;
  std::vector<std::string> types_;
  std::vector<std::string> unread_;  // the other words of its name, until each is understood
};

// The families that have files of their own.
std::string lower_matrix(const Statement& instruction, const Registers& registers);
std::string lower_texture(const Statement& instruction, const Registers& registers);
std::string lower_video(const Statement& instruction, const Registers& registers);

}  // namespace sonde::cc::ptx
