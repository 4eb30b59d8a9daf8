#include "cc/lockstep.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/text.h"
#include "cc/vectors_in_use.h"
#include "runtime/cpu/module_abi.h"

namespace sonde::cc {
namespace {

namespace module_abi = sonde_cpu::module_abi;

constexpr int most_jumps_followed = 8;

struct HookVariant {
  std::int64_t xmm_registers;  // that it keeps
  std::string_view name;
};
constexpr std::array<HookVariant, 4> hook_variants = {
    {{0, "_xmm0"}, {4, "_xmm4"}, {8, "_xmm8"}, {16, "_xmm"}}};

// Whether the line can be passed in straight code that writes no memory but the stack.
bool only_reads(std::string_view line) {
  if (line.ends_with("APP") || line == "\t.cfi_endproc") return false;
  if (line.starts_with(".L")) return !parse_integer(line.substr(2, line.find(':') - 2));
  if (!Instruction::is_one(line)) return true;
  const Instruction instruction(line);
  if (instruction.callee() == "__tls_get_addr") return true;
  return !instruction.is_call() && !instruction.is_jump() && instruction.mnemonic() != "ret" &&
         std::ranges::all_of(instruction.memory_uses(), [](const Instruction::MemoryUse& use) {
           return use.access == module_abi::Access::read || contains(use.operand, "(%rsp");
         });
}

template <class Iterator>
bool only_reads_up_to_barrier(Iterator first, Iterator end) {
  const Iterator stop = std::find_if_not(first, end, only_reads);
  return stop != end && stop->starts_with("\tcall") && contains(*stop, "sonde_cpu_syncthreads");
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
  vectors_in_use_.clear();
}

void LockstepCalls::study_function() {
  if (!vectors_in_use_.empty()) return;
  labels_.clear();
  auto rest = function_;
  for (; !rest.empty() && !rest[0].starts_with(".LFE"); rest = rest.subspan(1)) {
    if (rest[0].starts_with(".L")) labels_[rest[0].substr(0, rest[0].find(':'))] = rest;
  }
  vectors_in_use_ = vectors_in_use(function_.first(function_.size() - rest.size()));
}

// The quickest one that keeps the vector registers which are in use at the first of `rest`.
std::string LockstepCalls::hook(std::string_view kind, std::span<const std::string_view> rest) {
  study_function();
  const std::size_t line = function_.size() - rest.size();
  const std::int64_t count =
      line < vectors_in_use_.size() ? vectors_in_use_[line] : all_vector_state;
  const auto kept = std::ranges::lower_bound(hook_variants, count, {}, &HookVariant::xmm_registers);
  return fmt::format("sonde_cpu_{}{}_hook", kind, kept != hook_variants.end() ? kept->name : "");
}

std::string LockstepCalls::before_volatile(std::span<const std::string_view> rest) {
  return fmt::format("\tcall *{}@GOTPCREL(%rip)\n", hook("volatile", rest));
}

bool LockstepCalls::only_reads_between_barriers(std::span<const std::string_view> rest) const {
  if (function_.empty()) return false;
  const auto before = function_.first(function_.size() - rest.size());
  return only_reads_up_to_barrier(rest.begin(), rest.end()) &&
         only_reads_up_to_barrier(before.rbegin(), before.rend());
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

std::string LockstepCalls::filtered_call(std::string_view operand, std::uint32_t group,
                                         std::span<const std::string_view> rest) {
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
      operand, hook("shared", rest), group, label);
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
        use.operand, reads ? module_abi::first_read_group + writes_ : module_abi::write_group,
        rest);
    return may_read_flags(rest) ? "\tpushfq\n" + call + "\tpopfq\n" : call;
  }
  return "";
}

}  // namespace sonde::cc
