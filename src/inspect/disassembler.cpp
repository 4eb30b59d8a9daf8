#include "inspect/disassembler.h"

#include <algorithm>

#include "target/arch/arch.h"

namespace sonde {
namespace {

using arch::longest_instruction;

constexpr std::size_t most_instructions = 100'000;

std::vector<Instruction> decode(const std::string& bytes, Address address, std::size_t limit) {
  std::vector<Instruction> instructions;
  for (const arch::DecodedInstruction& each : arch::decode(bytes, address, limit))
    instructions.push_back({each.address, each.bytes, each.text});
  return instructions;
}

// Instructions can't be read backwards, so this starts from a function's entry, or else from the
// furthest place from which decoding arrives at `address`.
std::vector<Instruction> instructions_before(Inferior& inferior, Address address,
                                             std::size_t count) {
  const ModulePtr module = inferior.modules().at(address);
  if (!module) return {};
  Address start = std::max(module->start(), address - count * longest_instruction);
  if (const auto function = module->file() != nullptr
                                ? module->file()->function_at(module->in_file(start))
                                : std::nullopt) {
    start = module->loaded(function->address);
  }
  for (std::size_t tries = 0; tries < longest_instruction && start < address; ++tries, ++start) {
    std::vector<Instruction> all = decode(
        read_program_bytes(inferior, start, address - start + longest_instruction), start, 0);
    const auto end = std::ranges::find(all, address, &Instruction::address);
    if (end == all.end()) continue;
    return {end - std::min(end - all.begin(), static_cast<std::ptrdiff_t>(count)), end};
  }
  return {};
}

}  // namespace

std::string read_program_bytes(Inferior& inferior, Address address, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(inferior.memory.read_some(address, bytes.data(), size));
  if (!inferior.backend || inferior.backend->is_running()) return bytes;
  const auto trap = static_cast<char>(arch::trap_instruction);
  for (std::size_t i = bytes.find(trap); i != std::string::npos; i = bytes.find(trap, i + 1)) {
    if (inferior.backend->has_breakpoint(address + i))
      bytes[i] = inferior.backend->byte_under_breakpoint(address + i);
  }
  return bytes;
}

std::vector<Instruction> disassemble(Inferior& inferior, Address address, int offset, int count) {
  const auto bounded = [](std::int64_t number) {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(number, 0, most_instructions));
  };
  std::vector<Instruction> instructions;
  if (offset < 0)
    instructions = instructions_before(inferior, address, bounded(-std::int64_t{offset}));
  if (const std::size_t ahead = bounded(std::int64_t{offset} + count); ahead > 0) {
    const std::vector<Instruction> rest =
        decode(read_program_bytes(inferior, address, ahead * longest_instruction), address, ahead);
    const auto skipped = static_cast<std::ptrdiff_t>(std::min(bounded(offset), rest.size()));
    instructions.insert(instructions.end(), rest.begin() + skipped, rest.end());
  }
  instructions.resize(std::min(instructions.size(), bounded(count)));
  for (Instruction& instruction : instructions) {
    const ModulePtr module = inferior.modules().at(instruction.address);
    if (!module) continue;
    const std::vector<Scope>& scopes = module->scopes_at(instruction.address);
    instruction.function = scopes.back().name;
    instruction.file = scopes.front().file;
    instruction.line = scopes.front().line;
  }
  return instructions;
}

}  // namespace sonde
