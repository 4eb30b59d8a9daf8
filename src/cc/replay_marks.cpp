#include "cc/replay_marks.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"

namespace sonde::cc {
namespace {

using sonde_cpu::module_abi::Access;

constexpr std::string_view counter_offset = "\tmovq sonde_cpu_ticks@gottpoff(%rip), %r11\n";
constexpr std::string_view quick_increment = "\tincq %fs:(%r11)\n";
constexpr std::string_view increment_keeping_flags =
    "\tpushq %rax\n\tmovq %fs:(%r11), %rax\n\tleaq 1(%rax), %rax\n\tmovq %rax, %fs:(%r11)\n"
    "\tpopq %rax\n";
constexpr int line_bits = 20;

// Only the headers' optimised functions ever carry flags across a label.
bool may_read_flags(std::span<const std::string_view> lines) {
  for (const std::string_view line : lines) {
    if (!Instruction::is_one(line)) continue;
    const Instruction instruction(line);
    const std::string_view name = instruction.mnemonic();
    if (instruction.is_jump() || starts_with_one_of(name, {"set", "cmov", "adc", "sbb"}))
      return true;
    const bool is_vector = contains(line, "mm");
    if (instruction.is_call() || name == "ret" || contains(name, "comis") ||
        (!is_vector && starts_with_one_of(name, {"cmp", "test", "add", "sub", "and", "xor"})))
      return false;
  }
  return false;
}

bool is_diverted(const Instruction& instruction) {
  if (!instruction.is_call()) return false;
  const std::vector<Instruction::MemoryUse> uses = instruction.memory_uses();
  return !uses.empty() &&
         (uses[0].access == Access::call_allocate || uses[0].access == Access::call_release ||
          uses[0].access == Access::call_print);
}

}  // namespace

void ReplayMarks::note_label(std::string_view label, std::span<const std::string_view> rest) {
  labels_[label] = may_read_flags(rest);
}

std::string ReplayMarks::label_pad(std::int64_t file, std::int64_t line) {
  const std::int64_t key = line == 0 ? 0 : (file << line_bits | line) & UINT32_MAX;
  pads_ += fmt::format("\t.long .Lsonde_pad_{} - ., {}\n", ++count_, key);
  return fmt::format(".Lsonde_pad_{}:\n", count_);
}

// The `?` puts the table in its function's group, so that the linker keeps or drops both.
std::string ReplayMarks::end_function() {
  labels_.clear();
  if (pads_.empty()) return {};
  return fmt::format("\t.pushsection sonde_cpu_pads,\"a?\"\n\t.p2align 2\n{}\t.popsection\n",
                     std::exchange(pads_, {}));
}

std::string ReplayMarks::load_callee(const Instruction& instruction) {
  if (!is_diverted(instruction)) return {};
  return fmt::format("\tmovq {}@GOTPCREL(%rip), %r11\n", instruction.callee());
}

std::optional<std::string> ReplayMarks::rewrite(const Instruction& instruction,
                                                std::string_view line) {
  if (is_diverted(instruction)) return "\tcall *%r11\n";
  // The linker rewrites this call together with the instructions before it.
  if (instruction.is_call() && contains(line, "__tls_get_addr")) return std::nullopt;
  const bool is_computed_jump = contains(line, "jmp") && contains(line, "*");
  if (instruction.is_call() || instruction.mnemonic() == "ret" || is_computed_jump)
    return fmt::format("{}{}{}\n", counter_offset, quick_increment, line);
  if (!instruction.is_jump()) return std::nullopt;
  const auto target = labels_.find(instruction.operands().back());
  if (target == labels_.end()) return std::nullopt;
  const std::string jump =
      fmt::format("{}{}\tjmp {}\n", counter_offset,
                  target->second ? increment_keeping_flags : quick_increment, target->first);
  if (instruction.mnemonic() == "jmp") return jump;
  const std::string_view condition = instruction.mnemonic().substr(1);
  const std::string opposite =
      condition.starts_with('n') ? std::string(condition.substr(1)) : "n" + std::string(condition);
  return fmt::format("\tj{0} .Lsonde_loop_{1}\n{2}.Lsonde_loop_{1}:\n", opposite, ++count_, jump);
}

// GCC adds -128, which has a shorter encoding than 128.
unsigned int ReplayMarks::frame_growth(const Instruction& instruction) {
  const std::vector<std::string_view>& operands = instruction.operands();
  if (operands.size() != 2 || operands[1] != "%rsp" || !operands[0].starts_with('$')) return 0;
  const std::int64_t number = parse_integer(operands[0].substr(1)).value_or(0);
  if (instruction.mnemonic() == "addq" && number < 0) return static_cast<unsigned int>(-number);
  return instruction.mnemonic() == "subq" && number > 0 ? static_cast<unsigned int>(number) : 0;
}

}  // namespace sonde::cc
