#include "cc/lockstep.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "runtime/cpu/module_abi.h"

namespace sonde::cc {

void LockstepCalls::choose_hook(std::string_view assembly) {
  // Every use of x87 starts with one of its loads.
  std::vector<std::string> signs = {"%ymm", "%zmm", "%k", "%mm", "\tfld", "\tfild"};
  for (int number = 16; number < 32; ++number) signs.push_back(fmt::format("%xmm{}", number));
  const bool uses_more =
      std::ranges::any_of(signs, [&](const std::string& sign) { return contains(assembly, sign); });
  hook_ = uses_more ? "sonde_cpu_shared_hook" : "sonde_cpu_shared_xmm_hook";
}

void LockstepCalls::name_file(std::int64_t number, const std::string& name) {
  if (const auto found = device_lines_.find(name); found != device_lines_.end())
    files_[number] = &found->second;
}

std::string LockstepCalls::before(const Instruction& instruction, std::int64_t file,
                                  std::string_view line) {
  namespace module_abi = sonde_cpu::module_abi;
  const auto lines = files_.find(file);
  if (lines == files_.end() || !lines->second->contains(parse_integer(line).value_or(0))) return "";
  for (const Instruction::MemoryUse& use : instruction.memory_uses()) {
    if (use.operand.empty() || use.access == module_abi::Access::atomic ||
        use.operand.starts_with("%fs:") || contains(use.operand, "(%rsp") ||
        contains(use.operand, "(%rbp") || contains(use.operand, "(%rip"))
      continue;
    const bool reads = use.access == module_abi::Access::read;
    if (!reads) ++writes_;
    return fmt::format(
        "\tleaq {}, %r11\n\tcall *{}@GOTPCREL(%rip)\n"
        "\t{{disp32}} nopl {}(%rax)\n",
        use.operand, hook_,
        reads ? module_abi::first_read_group + writes_ : module_abi::write_group);
  }
  return "";
}

}  // namespace sonde::cc
