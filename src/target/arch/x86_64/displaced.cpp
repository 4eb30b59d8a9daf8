// Which instructions may be moved into a detour's stub.
#include <capstone/capstone.h>

#include <algorithm>
#include <map>
#include <span>

#include "target/arch/detour.h"

namespace sonde::arch {
namespace {

using sonde_cpu::abi::Operation;

constexpr std::size_t jump_size = 5;

// None raises an exception, but through its operand in memory. Arithmetic on reals is missing since
// a program may ask for its exceptions.
constexpr std::array movable = {X86_INS_MOV,      X86_INS_MOVABS,   X86_INS_MOVZX,  X86_INS_MOVSX,
                                X86_INS_MOVSXD,   X86_INS_MOVSS,    X86_INS_MOVSD,  X86_INS_MOVD,
                                X86_INS_MOVQ,     X86_INS_MOVUPS,   X86_INS_LEA,    X86_INS_CDQE,
                                X86_INS_CDQ,      X86_INS_CQO,      X86_INS_ADD,    X86_INS_SUB,
                                X86_INS_INC,      X86_INS_DEC,      X86_INS_NEG,    X86_INS_NOT,
                                X86_INS_IMUL,     X86_INS_AND,      X86_INS_OR,     X86_INS_XOR,
                                X86_INS_SHL,      X86_INS_SAL,      X86_INS_SHR,    X86_INS_SAR,
                                X86_INS_CMP,      X86_INS_TEST,     X86_INS_PXOR,   X86_INS_XORPS,
                                X86_INS_CVTSI2SD, X86_INS_CVTSI2SS, X86_INS_MOVAPS, X86_INS_MOVAPD};

// In DWARF's order.
constexpr std::array whole_registers = {X86_REG_RAX, X86_REG_RDX, X86_REG_RCX, X86_REG_RBX,
                                        X86_REG_RSI, X86_REG_RDI, X86_REG_RBP, X86_REG_RSP,
                                        X86_REG_R8,  X86_REG_R9,  X86_REG_R10, X86_REG_R11,
                                        X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15};

class Decoded {
 public:
  explicit Decoded(const CodeRange& code) {
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &engine_) != CS_ERR_OK) return;
    cs_option(engine_, CS_OPT_DETAIL, CS_OPT_ON);
    count_ = cs_disasm(engine_, reinterpret_cast<const std::uint8_t*>(code.bytes.data()),
                       code.bytes.size(), code.address, 0, &first_);
  }
  Decoded(const Decoded&) = delete;
  Decoded& operator=(const Decoded&) = delete;
  ~Decoded() {
    cs_free(first_, count_);
    cs_close(&engine_);
  }

  [[nodiscard]] std::span<const cs_insn> all() const { return {first_, count_}; }

 private:
  csh engine_ = 0;
  cs_insn* first_ = nullptr;
  std::size_t count_ = 0;
};

bool is_in(const cs_insn& instruction, std::uint8_t group) {
  const cs_detail& detail = *instruction.detail;
  return std::ranges::count(std::span(detail.groups, detail.groups_count), group) > 0;
}

std::span<const cs_x86_op> operands_of(const cs_insn& instruction) {
  return {instruction.detail->x86.operands, instruction.detail->x86.op_count};
}

// Whether any instruction may lead to an address in (first, end). One that can't be decoded may.
bool may_jump_within(const CodeRange& code, Address first, Address end) {
  const Decoded decoded(code);
  std::size_t size = 0;
  for (const cs_insn& each : decoded.all()) {
    size += each.size;
    if (!is_in(each, CS_GRP_JUMP) && !is_in(each, CS_GRP_BRANCH_RELATIVE)) continue;
    const std::span<const cs_x86_op> operands = operands_of(each);
    if (operands.size() != 1 || operands[0].type != X86_OP_IMM) return true;
    const auto target = static_cast<Address>(operands[0].imm);
    if (target > first && target < end) return true;
  }
  return size != code.bytes.size();
}

class Displacer {
 public:
  Displacer(Address site, bool has_frame_pointer)
      : result_{.code = {site}, .has_frame_pointer = has_frame_pointer} {
    for (std::uint64_t which = 0; which < whole_registers.size(); ++which)
      values_[whole_registers.at(which)] = {{Operation::general_register, which}};
  }

  std::optional<Displaced> run(const CodeRange& code) && {
    const Decoded decoded(code);
    for (const cs_insn& each : decoded.all()) {
      if (!result_.branch_opcode.empty() || !(take_branch(each) || take(each))) break;
      result_.is_one_instruction = result_.code.bytes.empty();
      result_.code.bytes.append(reinterpret_cast<const char*>(each.bytes), each.size);
      if (result_.branch_opcode.empty()) result_.straight_size = result_.code.bytes.size();
      if (result_.code.bytes.size() >= jump_size) return std::move(result_);
    }
    return std::nullopt;
  }

 private:
  bool take_branch(const cs_insn& instruction) {
    const std::uint8_t first = instruction.bytes[0];
    const std::uint8_t second = instruction.bytes[1];
    if (first == 0xeb || first == 0xe9) {
      result_.branch_opcode = "\xe9";
    } else if ((first & 0xf0U) == 0x70 || (first == 0x0f && (second & 0xf0U) == 0x80)) {
      const unsigned condition = (first == 0x0f ? second : first) & 0x0fU;
      result_.branch_opcode = {'\x0f', static_cast<char>(0x80U | condition)};
    } else {
      return false;
    }
    result_.branch_target = static_cast<Address>(operands_of(instruction)[0].imm);
    return true;
  }

  bool take(const cs_insn& instruction) {
    if (std::ranges::count(movable, static_cast<x86_insn>(instruction.id)) == 0) return false;
    const std::span<const cs_x86_op> operands = operands_of(instruction);
    const bool compares = instruction.id == X86_INS_CMP || instruction.id == X86_INS_TEST;
    ConditionSteps loaded;
    for (const cs_x86_op& operand : operands) {
      const bool is_written = &operand == operands.data() && !compares;
      if (operand.type == X86_OP_MEM && !take_access(instruction, operand, is_written, loaded))
        return false;
      if (operand.type == X86_OP_REG && is_written && is_frame_register(operand.reg)) return false;
    }
    if (compares) return true;
    // Only the registers' first values are followed, and one pointer that is loaded from memory.
    const bool loads_pointer = instruction.id == X86_INS_MOV && operands[0].type == X86_OP_REG &&
                               operands[0].size == sizeof(Address) && !loaded.empty();
    values_.clear();
    if (loads_pointer) values_[operands[0].reg] = loaded;
    return true;
  }

  [[nodiscard]] bool is_frame_register(x86_reg which) const {
    return which == X86_REG_RSP || (which == X86_REG_RBP && result_.has_frame_pointer);
  }

  // Sets `loaded` to the steps that give the operand's value at the site, if it is known there.
  bool take_access(const cs_insn& instruction, const cs_x86_op& operand, bool is_written,
                   ConditionSteps& loaded) {
    const x86_op_mem& place = operand.mem;
    if (place.segment != X86_REG_INVALID || place.base == X86_REG_EIP) return false;
    if (place.base == X86_REG_RIP && !take_relative(instruction, place.disp)) return false;
    if (instruction.id == X86_INS_LEA) return true;
    // A vector's access may need to be aligned.
    if (place.index != X86_REG_INVALID || operand.size > sizeof(Address)) return false;
    if (const auto known = values_.find(place.base); known != values_.end()) {
      loaded = known->second;
      loaded.insert(loaded.end(), {{Operation::constant, static_cast<std::uint64_t>(place.disp)},
                                   {Operation::add},
                                   {Operation::load, operand.size}});
    }
    if (place.base == X86_REG_RIP || is_frame_register(place.base)) return true;
    if (is_written || loaded.empty()) return false;
    result_.probes.push_back(loaded);
    return true;
  }

  // Capstone 4 misplaces some displacements, so the field is found by its value.
  bool take_relative(const cs_insn& instruction, std::int64_t displacement) {
    const auto field = static_cast<std::int32_t>(displacement);
    const std::string_view bytes(reinterpret_cast<const char*>(instruction.bytes),
                                 instruction.size);
    const std::string_view wanted(reinterpret_cast<const char*>(&field), sizeof field);
    const std::size_t at = bytes.find(wanted);
    if (at == std::string_view::npos || at != bytes.rfind(wanted)) return false;
    result_.relative_fields.push_back(result_.code.bytes.size() + at);
    return true;
  }

  Displaced result_;
  std::map<x86_reg, ConditionSteps> values_;
};

}  // namespace

std::optional<Displaced> displace(const std::vector<CodeRange>& function, Address site,
                                  bool has_frame_pointer) {
  const auto part = std::ranges::find_if(
      function, [&](const CodeRange& each) { return site - each.address < each.bytes.size(); });
  if (part == function.end()) return std::nullopt;
  std::optional<Displaced> displaced =
      Displacer(site, has_frame_pointer)
          .run({site, part->bytes.substr(site - part->address, jump_size + longest_instruction)});
  if (!displaced || displaced->is_one_instruction) return displaced;
  const auto may_enter = [&](const CodeRange& each) {
    return may_jump_within(each, site, site + displaced->code.bytes.size());
  };
  return std::ranges::any_of(function, may_enter) ? std::nullopt : displaced;
}

Address first_return(const CodeRange& code) {
  const Decoded decoded(code);
  const auto found = std::ranges::find_if(
      decoded.all(), [](const cs_insn& each) { return each.size == 1 && each.id == X86_INS_RET; });
  return found != decoded.all().end() ? found->address : 0;
}

}  // namespace sonde::arch
