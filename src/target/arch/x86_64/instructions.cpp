#include <capstone/capstone.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/syscall.h>

#include <span>
#include <utility>

#include "base/text.h"
#include "target/arch/arch.h"
#include "target/arch/jumps.h"

namespace sonde::arch {
namespace {

constexpr std::uint8_t call_opcode = 0xe8;

}  // namespace

bool follows_a_call(const Memory& memory, Address address) {
  const auto before = memory.try_read<std::array<std::uint8_t, 8>>(address - 8);
  if (!before) return false;
  if ((*before)[3] == call_opcode) return true;
  // An indirect call is 0xff with 2 in the middle field of the next byte.
  for (const std::size_t length : {2, 3, 4, 6, 7}) {
    if ((*before)[8 - length] == 0xff && ((*before)[9 - length] & 0x38U) == 0x10) return true;
  }
  return false;
}

bool has_just_called(const Memory& memory, const Registers& before, const Registers& after) {
  const Address pushed = memory.try_read<Address>(after.sp()).value_or(0);
  return after.sp() == before.sp() - sizeof pushed &&
         pushed - before.pc() - 1 < longest_instruction && pushed != after.pc();
}

Address push_return_address(Memory& memory, const Registers& registers) {
  const Address slot = registers.sp() - sizeof(Address);
  memory.write(slot, registers.pc());
  return slot;
}

std::string call_instruction(Address from, Address to) {
  const auto offset = static_cast<std::int32_t>(to - (from + 1 + sizeof(std::int32_t)));
  return std::string(1, static_cast<char>(call_opcode))
      .append(reinterpret_cast<const char*>(&offset), sizeof offset);
}

Address variable_returned_by(const Memory& memory, Address getter) {
  constexpr std::string_view load = "\x48\x8b\x05";  // mov rax, [rip + n]
  const std::size_t at = memory.read_bytes(getter, 32).find(load);
  if (at == std::string::npos) return 0;
  const Address operand = getter + at + load.size();
  return operand + sizeof(std::int32_t) + memory.read<std::int32_t>(operand);
}

// The code ends with `pop rax; pop rsp; ret 128`. An interrupted system call is restarted as the
// kernel would restart it.
Address store_return_path(Memory& memory, const ThreadRegisters& before, Address sp) {
  constexpr Address system_call_length = 2;
  const bool restarts = before.restarts_system_call();
  const bool continues = before.system_call_error() == ThreadRegisters::restart_block_code;
  const auto call = static_cast<Address>(continues ? SYS_restart_syscall : before.system_call);
  const Address pc = before.general.pc() - (restarts ? system_call_length : 0);
  const Address slot = before.general.sp() - red_zone - sizeof pc;
  memory.write_some(slot, &pc, sizeof pc);
  const std::array<Address, 2> popped = {restarts ? call : before.general.values[x86_64::rax],
                                         slot};
  memory.write(sp - sizeof popped, popped);
  return sp - sizeof popped;
}

std::vector<DecodedInstruction> decode(const std::string& bytes, Address address,
                                       std::size_t limit) {
  std::vector<DecodedInstruction> instructions;
  csh engine = 0;
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &engine) != CS_ERR_OK) return instructions;
  cs_option(engine, CS_OPT_SKIPDATA, CS_OPT_ON);
  cs_insn* decoded = nullptr;
  const std::size_t count = cs_disasm(engine, reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                      bytes.size(), address, limit, &decoded);
  for (const cs_insn& each : std::span(decoded, count)) {
    instructions.push_back({each.address,
                            fmt::format("{:02x}", fmt::join(std::span(each.bytes, each.size), " ")),
                            std::string(trim(fmt::format("{} {}", each.mnemonic, each.op_str)))});
  }
  cs_free(decoded, count);
  cs_close(&engine);
  return instructions;
}

std::vector<Jump> jumps_on_comparison(const std::string& code, Address address) {
  std::vector<Jump> jumps;
  bool only_counts = true;
  bool is_first = true;
  for (const DecodedInstruction& each : decode(code, address, 0)) {
    if (starts_with_one_of(each.text, {"jl ", "jg "}))
      jumps.push_back({each.address, parse_hex(each.text.substr(3)).value_or(0), only_counts});
    if (each.text == "nop") continue;
    only_counts = only_counts && (std::exchange(is_first, false)
                                      ? starts_with_one_of(each.text, {"add ", "sub "})
                                      : starts_with_one_of(each.text, {"mov e", "mov r", "cmp "}));
  }
  return jumps;
}

}  // namespace sonde::arch
