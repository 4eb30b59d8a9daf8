#include "cc/check_sites.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace sonde::cc {
namespace {

using Trait = sonde_cpu::module_abi::Trait;

// Smaller variables can hold the value that stands for unwritten memory by chance.
constexpr int smallest_tracked_local = 4;

bool is_cas_name(std::string_view symbol) {
  return contains(symbol, "CAS") || contains(symbol, "compare_exchange");
}

// An atomic's scope and purpose are in the name of the header's function that holds it.
unsigned int traits_of_atomics_in(std::string_view symbol) {
  const bool is_block = contains(symbol, "_blockP") || contains(symbol, "_blockI") ||
                        contains(symbol, "thread_scopeE2");
  const bool is_exchange = contains(symbol, "Exch") || contains(symbol, "exchange");
  unsigned int traits = Trait::is_atomic;
  if (is_block) traits |= Trait::has_block_scope;
  if (is_cas_name(symbol)) {
    traits |= Trait::is_cas;
  } else if (is_exchange) {
    traits |= Trait::overwrites;
  }
  if (symbol.starts_with("_Z") && contains(symbol, "atomicCAS")) traits |= Trait::needs_fence;
  return traits;
}

}  // namespace

CheckSites::CheckSites(std::span<const std::string_view> lines) : locals_(read_locals(lines)) {}

void CheckSites::begin_function(std::string_view symbol, std::span<const std::string_view> rest) {
  const std::span body(rest.begin(), std::ranges::find(rest, "\t.cfi_endproc"));
  const auto known = locals_.find(rest[0].substr(0, rest[0].size() - 1));
  frame_ = known != locals_.end() ? FrameLayout(known->second, body) : FrameLayout();
  atomic_traits_ = traits_of_atomics_in(symbol);
  is_atomic_class_ = contains(symbol, "AtomicOperations");
  bypasses_cache_ = starts_with_one_of(symbol, {"_Z6__ldcg", "_Z6__ldcv"});
  calls_cas_ = std::ranges::any_of(
      body, [](std::string_view line) { return line.starts_with("\tcall") && is_cas_name(line); });
  has_users_lines_ = names_locals_ = reads_unwritten_ = false;
  prologue_end_ = std::string::npos;
  ++functions_;
}

void CheckSites::end_prologue(const std::string& out) {
  prologue_end_ = std::min(prologue_end_, out.size());
}

void CheckSites::end_function(std::string& out) {
  const auto& variables = frame_.variables();
  const bool has_entry =
      has_users_lines_ && prologue_end_ != std::string::npos &&
      (reads_unwritten_ || std::ranges::any_of(variables, [](const LocalVariable& each) {
         return each.is_pointed_at && !each.is_parameter;
       }));
  if (has_entry)
    out.insert(prologue_end_,
               site_text({.access = Access::enter_frame, .local = &variables[0]}, {}));
  if (has_entry || names_locals_) out += locals_table();
  frame_ = {};
}

CheckSites::Added CheckSites::check(const Instruction& instruction, const RtlMemory& memory,
                                    std::span<const std::string_view> rest, Source source,
                                    bool names_variable) {
  has_users_lines_ = has_users_lines_ || !source.line.empty();
  // Other labels than GCC's own, such as .L7, are within one of its instructions.
  if (instruction.is_jump() && parse_integer(instruction.operands().back().substr(2)))
    frame_.jump(instruction.operands().back(), instruction.mnemonic() == "jmp");
  Added added;
  if (instruction.is_call() && !source.line.empty())
    added.after = site_text({Access::call}, source);
  for (const Instruction::MemoryUse& use : instruction.memory_uses()) {
    // These are at a fixed place, or are threadIdx and its kin.
    if (contains(use.operand, "(%rsp") || use.operand.starts_with("%fs:") ||
        (contains(use.operand, "(%rip") && !names_variable))
      continue;
    Site site = {use.access, use.size};
    if (use.size == 0) {
      site = {use.access, memory.size, memory.alignment, traits_of(use.access, memory),
              frame_.indexed(memory.object)};
    }
    if (contains(use.operand, "(%rbp") && !is_needed_in_frame(site, use.operand, source)) continue;
    if (site.size == 0) {
      throw Error(ErrorCode::unsupported,
                  fmt::format("the compiler gives no size for the access of `{}`", trim(rest[0])),
                  "Report this, and build with -O1 meanwhile, which leaves the checks out.");
    }
    if (use.access == Access::read || use.access == Access::update)
      site.traits |= use_of_loaded_value(rest);
    if (!use.operand.empty()) added.before += fmt::format("\tleaq {}, %r11\n", use.operand);
    added.before += site_text(site, source);
    if (use.access != Access::read && use.access < Access::after_write)
      added.after += site_text({Access::after_write}, source);
  }
  if (instruction.is_call() && !source.line.empty() && instruction.callee() != "__tls_get_addr")
    added.after += site_text({Access::after_call}, source);
  return added;
}

// Most accesses to a function's own frame are plainly right, and get no check.
bool CheckSites::is_needed_in_frame(Site& site, std::string_view operand, Source source) {
  if (source.line.empty() && site.local == nullptr) return false;
  const std::optional<std::int64_t> offset = frame_offset(operand);
  if (!offset || !operand.ends_with("(%rbp)")) return true;
  if (site.local != nullptr && !site.local->holds(*offset)) return true;
  site.local = site.access != Access::write && site.size >= smallest_tracked_local
                   ? frame_.maybe_unwritten(*offset)
                   : nullptr;
  if (site.access != Access::read) frame_.write(*offset, site.size);
  if (source.line.empty() || site.local == nullptr) return false;
  reads_unwritten_ = true;
  return true;
}

unsigned int CheckSites::traits_of(Access access, const RtlMemory& memory) const {
  if (access == Access::atomic || (memory.is_volatile && is_atomic_class_)) return atomic_traits_;
  unsigned int traits = 0;
  if (memory.is_volatile || bypasses_cache_) traits |= Trait::is_volatile;
  if (memory.is_real) traits |= Trait::is_real;
  if (calls_cas_ && access == Access::read) traits |= Trait::is_cas;
  if (memory.object.starts_with("*_")) traits |= Trait::is_indexed;
  return traits;
}

// The `?` puts the entry in its function's group, so that the linker keeps or drops both.
std::string CheckSites::site_text(const Site& site, Source source) {
  const int label = ++labels_;
  const bool is_check = site.access != Access::call;
  constexpr std::string_view prefixes = "\t.fill 5, 1, 0x66\n";
  std::string text = fmt::format("{}.Lsonde_site_{}:\n", is_check ? prefixes : "", label);
  if (is_check) {
    text +=
        fmt::format("\t{{disp32}} nopl .Lsonde_point_{0} - .Lsonde_site_{0} - 3(%rax)\n", label);
  }
  names_locals_ = names_locals_ || site.local != nullptr;
  const std::string local = site.local == nullptr
                                ? "0"
                                : fmt::format(".Lsonde_local_{}_{} - .", functions_,
                                              site.local - frame_.variables().data());
  const std::string place = source.line.empty()
                                ? "0, 0"
                                : fmt::format(".Lsonde_file_{} - ., {}", source.file, source.line);
  return text + fmt::format(
                    "\t.pushsection sonde_cpu_points_2,\"a?\"\n\t.p2align 2\n.Lsonde_point_{0}:\n"
                    "\t.long .Lsonde_site_{0} - ., {1}, {2}\n\t.byte {3}, {4}, {5}, 0\n"
                    "\t.long {6}\n\t.popsection\n",
                    label, place, local, static_cast<int>(site.access), site.size,
                    site.alignment - 1, site.traits);
}

std::string CheckSites::locals_table() const {
  std::string entries;
  std::string names;
  int index = 0;
  for (const LocalVariable& variable : frame_.variables()) {
    const std::string label = fmt::format(".Lsonde_local_{}_{}", functions_, index++);
    entries += fmt::format("{0}:\n\t.long {0}_name - ., {1}, {2}\n\t.value {3}, {4:d}\n", label,
                           variable.offset, variable.size, variable.gap, !variable.is_parameter);
    names += fmt::format("{}_name:\n\t.string \"{}\"\n", label, variable.name);
  }
  return fmt::format(
      "\t.pushsection .rodata.sonde_cpu_locals,\"a?\"\n\t.p2align 2\n{}\t.zero 16\n{}"
      "\t.popsection\n",
      entries, names);
}

}  // namespace sonde::cc
