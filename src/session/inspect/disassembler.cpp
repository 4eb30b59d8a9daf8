#include "session/inspect/disassembler.h"

#include <capstone/capstone.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"

namespace sonde {
namespace {

constexpr std::size_t longest_instruction = 15;
constexpr std::size_t most_instructions = 100'000;

std::vector<Instruction> decode(const std::string& bytes, Address address, std::size_t limit) {
  std::vector<Instruction> instructions;
  csh engine = 0;
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &engine) != CS_ERR_OK) return instructions;
  cs_option(engine, CS_OPT_SKIPDATA, CS_OPT_ON);
  cs_insn* decoded = nullptr;
  const std::size_t count = cs_disasm(engine, reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                      bytes.size(), address, limit, &decoded);
  for (const cs_insn& each : std::span(decoded, count)) {
    instructions.push_back(
        {.address = each.address,
         .bytes = fmt::format("{:02x}", fmt::join(std::span(each.bytes, each.size), " ")),
         .text = std::string(trim(fmt::format("{} {}", each.mnemonic, each.op_str)))});
  }
  cs_free(decoded, count);
  cs_close(&engine);
  return instructions;
}

// Instructions can't be read backwards, so this starts from a function's entry, or else from the
// furthest place from which decoding arrives at `address`.
std::vector<Instruction> instructions_before(Debuggee& debuggee, Address address,
                                             std::size_t count) {
  const ModulePtr module = debuggee.modules().at(address);
  if (!module) return {};
  Address start = std::max(module->start(), address - count * longest_instruction);
  if (const auto function = module->file() != nullptr
                                ? module->file()->function_at(module->in_file(start))
                                : std::nullopt) {
    start = module->loaded(function->address);
  }
  for (std::size_t tries = 0; tries < longest_instruction && start < address; ++tries, ++start) {
    std::vector<Instruction> all = decode(
        read_program_bytes(debuggee, start, address - start + longest_instruction), start, 0);
    const auto end = std::ranges::find(all, address, &Instruction::address);
    if (end == all.end()) continue;
    return {end - std::min(end - all.begin(), static_cast<std::ptrdiff_t>(count)), end};
  }
  return {};
}

}  // namespace

std::string read_program_bytes(Debuggee& debuggee, Address address, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(debuggee.memory.read_some(address, bytes.data(), size));
  if (!debuggee.tracer || debuggee.tracer->is_running()) return bytes;
  for (std::size_t i = bytes.find('\xcc'); i != std::string::npos; i = bytes.find('\xcc', i + 1)) {
    if (!debuggee.tracer->has_breakpoint(address + i)) continue;
    const gdb::Answer answer =
        debuggee.tracer->client().run(fmt::format("-data-read-memory-bytes {:#x} 1", address + i));
    for (const gdb::MiValue& part : answer.fields["memory"].items) {
      bytes[i] = static_cast<char>(parse_hex(part["contents"].text).value_or(0));
    }
  }
  return bytes;
}

std::vector<Instruction> disassemble(Debuggee& debuggee, Address address, int offset, int count) {
  const auto bounded = [](std::int64_t number) {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(number, 0, most_instructions));
  };
  std::vector<Instruction> instructions;
  if (offset < 0)
    instructions = instructions_before(debuggee, address, bounded(-std::int64_t{offset}));
  if (const std::size_t ahead = bounded(std::int64_t{offset} + count); ahead > 0) {
    const std::vector<Instruction> rest =
        decode(read_program_bytes(debuggee, address, ahead * longest_instruction), address, ahead);
    const auto skipped = static_cast<std::ptrdiff_t>(std::min(bounded(offset), rest.size()));
    instructions.insert(instructions.end(), rest.begin() + skipped, rest.end());
  }
  instructions.resize(std::min(instructions.size(), bounded(count)));
  for (Instruction& instruction : instructions) {
    const ModulePtr module = debuggee.modules().at(instruction.address);
    if (!module) continue;
    const std::vector<Scope>& scopes = module->scopes_at(instruction.address);
    instruction.function = scopes.back().name;
    instruction.file = scopes.front().file;
    instruction.line = scopes.front().line;
  }
  return instructions;
}

}  // namespace sonde
