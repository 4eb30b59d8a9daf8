#include "cc/vectors_in_use.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {
namespace {

constexpr std::int64_t xmm_registers = 16;
constexpr std::int64_t argument_registers = 8;
constexpr std::int64_t result_registers = 2;

std::int64_t registers_named_by(const Instruction& instruction) {
  const bool is_x87 = starts_with_one_of(instruction.mnemonic(), {"fld", "fild", "fst", "fist"});
  std::int64_t count = is_x87 ? all_vector_state : 0;
  for (const std::string_view operand : instruction.operands()) {
    if (operand.starts_with("%xmm") && !contains(operand, "{")) {
      count = std::max(count, parse_integer(operand.substr(4)).value_or(all_vector_state) + 1);
    } else if (contains(operand, "%k") || contains(operand, "%mm") || contains(operand, "%xmm") ||
               contains(operand, "%ymm") || contains(operand, "%zmm")) {
      count = all_vector_state;
    }
  }
  return count;
}

// Any other callee may be handed arguments, or hand back factors (fusion.h), in registers that this
// function never names.
bool passes_no_vectors(std::string_view target) {
  return contains(target, "__tls_get_addr") || contains(target, "sonde_cpu_syncthreads") ||
         contains(target, "sonde_cpu_range_barrier") || contains(target, "sonde_cpu_grid_barrier");
}

// What one line does.
struct Effect {
  std::int64_t fills = 0;
  bool clears = false;  // first: it is a call, or the next line can't be reached from it
  std::string_view label{}, jumps_to{};
};

Effect effect_of(std::string_view line, bool in_inline_assembly) {
  if (in_inline_assembly) return {.fills = contains(line, "mm") ? all_vector_state : xmm_registers};
  if (line.starts_with(".L")) return {.label = line.substr(0, line.find(':'))};
  if (!Instruction::is_one(line)) return {};
  const Instruction instruction(line);
  if ((!instruction.is_call() && !instruction.is_jump()) || instruction.operands().empty())
    return {.fills = registers_named_by(instruction), .clears = instruction.mnemonic() == "ret"};
  const std::string_view target = instruction.operands().back();
  // Stubs with local labels keep every register.
  if (instruction.is_call() && target.starts_with(".L")) return {};
  const bool clears = instruction.is_call() || instruction.mnemonic() == "jmp";
  if (passes_no_vectors(target)) return {.clears = clears};
  return {.fills = target.starts_with(".L") ? 0 : xmm_registers,
          .clears = clears,
          .jumps_to = instruction.is_call() ? "" : target};
}

}  // namespace

std::vector<std::int64_t> vectors_in_use(std::span<const std::string_view> function) {
  std::vector<Effect> effects;
  std::map<std::string_view, std::int64_t> at_label;
  std::int64_t most = result_registers;
  bool in_inline_assembly = false;
  bool has_unseen_jumps = false;
  for (const std::string_view line : function) {
    if (line == "#APP" || line == "#NO_APP") in_inline_assembly = line == "#APP";
    const Effect& effect = effects.emplace_back(effect_of(line, in_inline_assembly));
    most = std::max(most, effect.fills);
    if (!effect.label.empty()) at_label[effect.label] = 0;
    has_unseen_jumps = has_unseen_jumps || (in_inline_assembly && contains(line, ".L"));
  }
  has_unseen_jumps = has_unseen_jumps || std::ranges::any_of(effects, [&](const Effect& effect) {
                       return !effect.jumps_to.empty() && !at_label.contains(effect.jumps_to);
                     });
  std::vector<std::int64_t> counts(function.size(), most);
  if (most > xmm_registers) return counts;

  for (bool has_grown = true; std::exchange(has_grown, false);) {
    std::int64_t count = std::min(argument_registers, most);
    for (std::size_t at = 0; at < effects.size(); ++at) {
      const Effect& effect = effects[at];
      const auto target = at_label.find(effect.jumps_to);
      if (!effect.label.empty())
        count = std::max(count, has_unseen_jumps ? most : at_label[effect.label]);
      counts[at] = count;
      if (target != at_label.end() && target->second < count) {
        target->second = count;
        has_grown = true;
      }
      count = std::max(effect.clears ? 0 : count, effect.fills);
    }
  }
  return counts;
}

}  // namespace sonde::cc
