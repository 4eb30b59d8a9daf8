#include "target/thread_locals.h"

#include "target/arch/arch.h"

namespace sonde {

// The dynamic linker has stored where the module's code is to look: the number of a block, or a
// distance from the thread pointer.
std::optional<Address> thread_local_address(Module& module, bool is_executable,
                                            Address thread_pointer, std::string_view symbol,
                                            std::optional<std::uint64_t> offset) {
  const Memory& memory = module.memory();
  ElfFile* file = module.file();
  if (file == nullptr) return std::nullopt;
  std::optional<Address> own_block;
  for (const ElfFile::Relocation& each : file->relocations()) {
    const bool is_numbered = each.type == arch::thread_block_relocation;
    if (!is_numbered && each.type != arch::thread_offset_relocation) continue;
    if (!each.symbol.empty() && each.symbol != symbol) continue;
    const auto slot = memory.read<std::array<std::uint64_t, 2>>(module.loaded(each.slot));
    const std::optional<Address> start = is_numbered
                                             ? arch::thread_block(memory, thread_pointer, slot[0])
                                             : thread_pointer + slot[0] - each.addend;
    if (each.symbol.empty()) {
      own_block = start;
    } else {
      return start && is_numbered ? *start + slot[1] : start;
    }
  }
  constexpr std::uint64_t executables_block = 1;
  if (is_executable) own_block = arch::thread_block(memory, thread_pointer, executables_block);
  return own_block && offset ? std::optional(*own_block + *offset) : std::nullopt;
}

}  // namespace sonde
