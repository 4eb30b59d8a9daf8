#include "cc/lockstep.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "base/text.h"
#include "runtime/cpu/module_abi.h"

namespace sonde::cc {
namespace {

namespace module_abi = sonde_cpu::module_abi;

constexpr int most_jumps_followed = 8;
constexpr std::int64_t xmm_registers = 16;

// How many xmm registers have to be kept for the instruction's sake; 32 for any wider state.
std::int64_t vector_registers_of(const Instruction& instruction) {
  constexpr std::int64_t everything = 32;
  const bool is_x87 = starts_with_one_of(instruction.mnemonic(), {"fld", "fild", "fst", "fist"});
  std::int64_t count = is_x87 ? everything : 0;
  for (const std::string_view operand : instruction.operands()) {
    if (operand.starts_with("%xmm") && !contains(operand, "{")) {
      count = std::max(count, parse_integer(operand.substr(4)).value_or(everything) + 1);
    } else if (contains(operand, "%k") || contains(operand, "%mm") || contains(operand, "%xmm") ||
               contains(operand, "%ymm") || contains(operand, "%zmm")) {
      count = everything;
    }
  }
  return count;
}

// Such a callee may be handed arguments, or hand back factors (fusion.h), in registers that this
// function never names.
bool may_pass_vectors(const Instruction& instruction) {
  if ((!instruction.is_call() && !instruction.is_jump()) || instruction.operands().empty())
    return false;
  const std::string_view target = instruction.operands().back();
  return !target.starts_with(".L") && !contains(target, "__tls_get_addr") &&
         !contains(target, "sonde_cpu_syncthreads");
}

// The register of "(%rax)" or "8(%rax)". A field is in the same kind of memory as its object.
std::string_view base_of(std::string_view operand) {
  const std::size_t open = operand.find_first_not_of("0123456789");
  if (operand[open] != '(' || contains(operand, ",")) return {};
  return operand.substr(open + 1, operand.size() - open - 2);
}

}  // namespace

void LockstepCalls::begin_function(std::span<const std::string_view> rest) {
  function_ = rest;
  vectors_of_function_ = vectors_in_use_ = unknown;
}

// The runtime's own calls leave nothing in vector registers. Stubs with local labels keep them all.
void LockstepCalls::pass(const Instruction& instruction) {
  if (files_.empty()) return;
  if (may_pass_vectors(instruction)) {
    vectors_in_use_ = unknown;
  } else if (instruction.is_call() && !instruction.callee().starts_with(".L")) {
    vectors_in_use_ = 0;
  } else {
    vectors_in_use_ = std::max(vectors_in_use_, vector_registers_of(instruction));
  }
}

// The quickest one that keeps the vector registers which are in use. The callers have none in use.
std::string LockstepCalls::hook(std::string_view kind, std::int64_t vectors_in_use) {
  if (vectors_of_function_ == unknown) study_function();
  std::string_view variant = std::min(vectors_in_use, vectors_of_function_) > 4 ? "_xmm" : "_xmm4";
  if (vectors_of_function_ > xmm_registers || function_.empty()) variant = "";
  return fmt::format("sonde_cpu_{}{}_hook", kind, variant);
}

std::string LockstepCalls::before_volatile() {
  return fmt::format("\tcall *{}@GOTPCREL(%rip)\n", hook("volatile", unknown));
}

void LockstepCalls::study_function() {
  labels_.clear();
  std::int64_t count = 0;
  bool in_inline_assembly = false;
  for (auto rest = function_; !rest.empty() && !rest[0].starts_with(".LFE");
       rest = rest.subspan(1)) {
    const std::string_view line = rest[0];
    if (line == "#APP" || line == "#NO_APP") in_inline_assembly = line == "#APP";
    if (line.starts_with(".L")) labels_[line.substr(0, line.find(':'))] = rest;
    if (in_inline_assembly && contains(line, "mm")) count = 32;
    if (!Instruction::is_one(line)) continue;
    const Instruction instruction(line);
    count = std::max(count, vector_registers_of(instruction));
    if (may_pass_vectors(instruction)) count = std::max(count, xmm_registers);
  }
  vectors_of_function_ = count;
}

// Whether the flags may be read before they are next set. In unoptimised code that is rare.
bool LockstepCalls::may_read_flags(std::span<const std::string_view> rest) const {
  for (int jumps = 0; !rest.empty() && rest[0] != "\t.cfi_endproc"; rest = rest.subspan(1)) {
    if (rest[0] == "#APP") return true;
    if (!Instruction::is_one(rest[0])) continue;
    const Instruction instruction(rest[0]);
    const std::string_view name = instruction.mnemonic();
    if (name == "jmp") {
      const auto target = labels_.find(instruction.operands().back());
      if (target == labels_.end() || ++jumps > most_jumps_followed) return true;
      rest = target->second;
    } else if ((instruction.is_jump() && name != "jrcxz") ||
               starts_with_one_of(name, {"set", "cmov", "fcmov", "adc", "sbb", "rcl", "rcr"})) {
      return true;
    } else if (name == "ret" ||
               (instruction.is_call() && !instruction.callee().starts_with(".L")) ||
               contains(name, "comis") ||
               (!contains(rest[0], "mm") &&
                starts_with_one_of(name, {"cmp", "test", "add", "sub", "and", "xor"}))) {
      return false;
    }
  }
  return false;
}

std::string LockstepCalls::filtered_call(std::string_view operand, std::uint32_t group) {
  using Filter = module_abi::LockstepFilter;
  const std::string label = fmt::format(".Lsonde_free_{}", ++calls_);
  std::string filter;
  if (group != module_abi::write_group) {
    filter += fmt::format("\tcmpl ${}, %fs:{}(%r11)\n\tje {}\n", group,
                          offsetof(Filter, free_group), label);
  }
  if (const std::string_view base = base_of(operand); !base.empty()) {
    filter +=
        fmt::format("\tcmpq %fs:{1}(%r11), {0}\n\tjb {3}\n\tcmpq %fs:{2}(%r11), {0}\n\tjae {3}\n",
                    base, offsetof(Filter, low), offsetof(Filter, high), label);
  }
  if (!filter.empty()) filter.insert(0, "\tmovq sonde_cpu_lockstep@gottpoff(%rip), %r11\n");
  return fmt::format(
      "{}\tleaq {}, %r11\n\tcall *{}@GOTPCREL(%rip)\n\t{{disp32}} nopl {}(%rax)\n{}:\n", filter,
      operand, hook("shared", vectors_in_use_), group, label);
}

void LockstepCalls::name_file(std::int64_t number, const std::string& name) {
  if (const auto found = device_lines_.find(name); found != device_lines_.end())
    files_[number] = &found->second;
}

std::string LockstepCalls::before(const Instruction& instruction,
                                  std::span<const std::string_view> rest, std::int64_t file,
                                  std::string_view line) {
  const auto lines = files_.find(file);
  if (lines == files_.end() || !lines->second->contains(parse_integer(line).value_or(0))) return "";
  for (const Instruction::MemoryUse& use : instruction.memory_uses()) {
    if (use.operand.empty() || use.access == module_abi::Access::atomic ||
        use.operand.starts_with("%fs:") || contains(use.operand, "(%rsp") ||
        contains(use.operand, "(%rbp") || contains(use.operand, "(%rip"))
      continue;
    const bool reads = use.access == module_abi::Access::read;
    if (!reads) ++writes_;
    const std::string call = filtered_call(
        use.operand, reads ? module_abi::first_read_group + writes_ : module_abi::write_group);
    return may_read_flags(rest) ? "\tpushfq\n" + call + "\tpopfq\n" : call;
  }
  return "";
}

}  // namespace sonde::cc
