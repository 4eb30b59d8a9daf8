#include "cc/frames.h"

#include <algorithm>

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {

std::optional<GrowableFrame> growable_frame_of(std::span<const std::string_view> function) {
  std::vector<std::size_t> code;
  for (std::size_t at = 0; at < function.size(); ++at) {
    if (Instruction::is_one(function[at])) code.push_back(at);
  }
  const auto is = [&](std::size_t at, std::string_view start) {
    return at < code.size() && function[code[at]].starts_with(start);
  };
  if (!is(0, "\tpushq\t%rbp") || !is(1, "\tmovq\t%rsp, %rbp")) return std::nullopt;
  std::size_t pushes = 0;
  while (is(2 + pushes, "\tpushq")) ++pushes;
  if (!is(2 + pushes, "\tsubq\t$") && !is(2 + pushes, "\taddq\t$-")) return std::nullopt;
  const Instruction allocation(function[code[2 + pushes]]);
  const std::optional<std::int64_t> size = parse_integer(allocation.operands()[0].substr(1));
  if (!size || allocation.operands()[1] != "%rsp") return std::nullopt;

  GrowableFrame frame = {
      code[2 + pushes], static_cast<std::int64_t>(8 * pushes), std::max(*size, -*size), {}};
  bool has_slots = false;
  for (std::size_t at = 3 + pushes; at < code.size(); ++at) {
    const Instruction instruction(function[code[at]]);
    const std::string_view memory = instruction.memory_operand();
    if (memory.ends_with("(%rbp)")) {
      const std::int64_t depth = -parse_integer(memory.substr(0, memory.find('('))).value_or(0);
      if (depth > frame.saved + frame.size) return std::nullopt;
      has_slots = has_slots || depth > frame.saved;
    }
    // A large frame is made in steps, each with a probe.
    if (at == 3 + pushes && contains(function[code[at]], "(%rsp)")) return std::nullopt;
    if (is(at, "\tleave")) frame.exits.push_back({code[at], std::nullopt});
    if (!is(at, "\tpopq\t%rbp")) continue;
    for (std::size_t back = 1; back <= pushes; ++back) {
      if (!is(at - back, "\tpopq")) return std::nullopt;
    }
    const std::size_t first_pop = at - pushes;
    const bool frees = contains(function[code[first_pop - 1]], ", %rsp");
    frame.exits.push_back({code[first_pop - (frees ? 1 : 0)], code[first_pop]});
  }
  return has_slots ? std::optional(frame) : std::nullopt;
}

}  // namespace sonde::cc
