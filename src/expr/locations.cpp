#include "expr/locations.h"

#include <dwarf.h>

#include <cstring>
#include <span>
#include <utility>

#include "values/dies.h"

namespace sonde::expr {
namespace {

constexpr std::size_t largest_gathered = 1 << 16;

std::string bytes_of_word(std::uint64_t word) {
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

void append_piece(VariableLocation& whole, std::string bytes, std::size_t size) {
  whole.is_known.insert(whole.is_known.end(), std::min(bytes.size(), size), true);
  bytes.resize(size);
  whole.bytes += bytes;
  whole.is_known.resize(whole.bytes.size(), false);
}

std::optional<VariableLocation> constant_of(Dwarf_Attribute& attribute, std::size_t size) {
  VariableLocation constant;
  Dwarf_Block block;
  Dwarf_Word word = 0;
  if (dwarf_formblock(&attribute, &block) == 0) {
    append_piece(constant, {reinterpret_cast<const char*>(block.data), block.length}, size);
  } else if (dwarf_formudata(&attribute, &word) == 0 && size <= sizeof word) {
    append_piece(constant, bytes_of_word(word), size);
  } else {
    return std::nullopt;
  }
  return constant;
}

// The stack machine of DWARF's expressions.
class LocationMachine {
 public:
  LocationMachine(Dwarf_Die function, const MachineFrame& frame, const Memory& memory)
      : function_(function), frame_(frame), memory_(memory) {}

  std::optional<VariableLocation> run(Dwarf_Die owner, unsigned name, std::size_t size) {
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    const Address pc = frame_.module->in_file(frame_.registers.code_address());
    if (dwarf_attr_integrate(&owner, name, &attribute_) == nullptr ||
        dwarf_getlocation_addr(&attribute_, pc, &operations, &count, 1) != 1 || count == 0)
      return std::nullopt;
    VariableLocation whole;
    for (Dwarf_Op& operation : std::span(operations, count)) {
      if (operation.offset < resume_at_) continue;
      if (operation.atom != DW_OP_piece) {
        if (value_ || !execute(operation)) return std::nullopt;
        continue;
      }
      if (whole.bytes.size() + operation.number > largest_gathered) return std::nullopt;
      if (!value_ && !stack_.empty()) value_ = memory_.read_bytes(stack_.back(), operation.number);
      append_piece(whole, value_.value_or(""), operation.number);
      value_.reset();
      stack_.clear();
    }
    if (whole.bytes.empty() && !value_) {
      if (stack_.empty()) return std::nullopt;
      return VariableLocation{stack_.back()};
    }
    if (size > largest_gathered) return std::nullopt;
    append_piece(whole, value_.value_or(""), size - std::min(size, whole.bytes.size()));
    return whole;
  }

  Address object = 0;  // for DW_OP_push_object_address

 private:
  bool push(std::uint64_t value) {
    stack_.push_back(value);
    return true;
  }

  bool push_register(std::uint64_t which, std::uint64_t offset) {
    return which < arch::register_count && frame_.registers.has(which) &&
           push(frame_.registers.values.at(which) + offset);
  }

  bool take_as_value() {
    if (!stack_.empty()) value_ = bytes_of_word(stack_.back());
    return value_.has_value();
  }

  bool push_frame_base(std::uint64_t offset) {
    if (function_.addr == nullptr) return false;
    const std::optional<VariableLocation> base =
        LocationMachine({}, frame_, memory_).run(function_, DW_AT_frame_base, sizeof(Address));
    if (!base) return false;
    Address in_register = 0;
    base->bytes.copy(reinterpret_cast<char*>(&in_register), sizeof in_register);
    return push(base->address.value_or(in_register) + offset);
  }

  bool rearrange(const Dwarf_Op& operation) {
    constexpr std::size_t branch_size = 3;
    const unsigned atom = operation.atom;
    const std::size_t size = stack_.size();
    if (atom == DW_OP_skip || (atom == DW_OP_bra && size > 0)) {
      const bool is_taken = atom == DW_OP_skip || stack_.back() != 0;
      if (atom == DW_OP_bra) stack_.pop_back();
      if (is_taken) resume_at_ = operation.offset + branch_size + operation.number;
      return static_cast<std::int64_t>(operation.number) >= 0;  // a loop is left to gdb
    }
    if (size == 0) return false;
    if (atom == DW_OP_dup || (atom == DW_OP_over && size > 1))
      return push(stack_[size - (atom == DW_OP_dup ? 1 : 2)]);
    if (atom == DW_OP_drop) {
      stack_.pop_back();
    } else if (atom == DW_OP_swap && size > 1) {
      std::swap(stack_[size - 1], stack_[size - 2]);
    } else if (atom == DW_OP_neg || atom == DW_OP_not) {
      stack_.back() = ~stack_.back() + (atom == DW_OP_neg ? 1 : 0);
    } else if (atom == DW_OP_deref_size && operation.number <= sizeof(Address)) {
      const std::string bytes =
          memory_.read_bytes(std::exchange(stack_.back(), 0), operation.number);
      std::memcpy(&stack_.back(), bytes.data(), bytes.size());
    } else {
      return false;
    }
    return true;
  }

  bool calculate_with(unsigned atom) {
    constexpr std::uint64_t word_bits = 64;
    if (stack_.size() < 2) return false;
    const std::uint64_t b = stack_.back();
    const std::uint64_t a = stack_[stack_.size() - 2];
    const auto left = static_cast<std::int64_t>(a);
    const auto right = static_cast<std::int64_t>(b);
    stack_.resize(stack_.size() - 2);
    switch (atom) {
      case DW_OP_plus:
        return push(a + b);
      case DW_OP_minus:
        return push(a - b);
      case DW_OP_mul:
        return push(a * b);
      case DW_OP_and:
        return push(a & b);
      case DW_OP_or:
        return push(a | b);
      case DW_OP_xor:
        return push(a ^ b);
      case DW_OP_shl:
        return b < word_bits && push(a << b);
      case DW_OP_shr:
        return b < word_bits && push(a >> b);
      case DW_OP_shra:
        return b < word_bits && push(left >> b);
      case DW_OP_eq:
        return push(a == b ? 1 : 0);
      case DW_OP_ne:
        return push(a != b ? 1 : 0);
      case DW_OP_lt:
        return push(left < right ? 1 : 0);
      case DW_OP_le:
        return push(left <= right ? 1 : 0);
      case DW_OP_gt:
        return push(left > right ? 1 : 0);
      case DW_OP_ge:
        return push(left >= right ? 1 : 0);
      default:
        return false;
    }
  }

  bool execute(Dwarf_Op& operation) {
    const unsigned atom = operation.atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return push(atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return push(operation.number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
      return push_register(atom - DW_OP_breg0, operation.number);
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
      return push_register(atom - DW_OP_reg0, 0) && take_as_value();
    Dwarf_Attribute indexed;
    Dwarf_Addr address = 0;
    Dwarf_Block block;
    switch (atom) {
      case DW_OP_addr:
        return operation.number != 0 && push(frame_.module->loaded(operation.number));
      case DW_OP_addrx:
      case DW_OP_GNU_addr_index:
        return dwarf_getlocation_attr(&attribute_, &operation, &indexed) == 0 &&
               dwarf_formaddr(&indexed, &address) == 0 && push(frame_.module->loaded(address));
      case DW_OP_fbreg:
        return push_frame_base(operation.number);
      case DW_OP_call_frame_cfa:
        return frame_.cfa != 0 && push(frame_.cfa);
      case DW_OP_stack_value:
        return take_as_value();
      case DW_OP_implicit_value:
        if (dwarf_getlocation_implicit_value(&attribute_, &operation, &block) != 0) return false;
        value_.emplace(reinterpret_cast<const char*>(block.data), block.length);
        return true;
      case DW_OP_plus_uconst:
        if (!stack_.empty()) stack_.back() += operation.number;
        return !stack_.empty();
      case DW_OP_deref:
        if (!stack_.empty()) stack_.back() = memory_.read<Address>(stack_.back());
        return !stack_.empty();
      case DW_OP_push_object_address:
        return object != 0 && push(object);
      default:
        return rearrange(operation) || calculate_with(atom);
    }
  }

  Dwarf_Die function_;
  const MachineFrame& frame_;
  const Memory& memory_;
  Dwarf_Attribute attribute_{};
  std::vector<std::uint64_t> stack_;
  std::uint64_t resume_at_ = 0;       // after a branch
  std::optional<std::string> value_;  // set if the piece is not in memory
};

}  // namespace

std::optional<VariableLocation> locate(Dwarf_Die variable, std::size_t size, Dwarf_Die function,
                                       const MachineFrame& frame, const Memory& memory) {
  Dwarf_Attribute attribute;
  if (dwarf_hasattr(&variable, DW_AT_location) == 0 && size <= largest_gathered &&
      dwarf_attr_integrate(&variable, DW_AT_const_value, &attribute) != nullptr)
    return constant_of(attribute, size);
  return LocationMachine(function, frame, memory).run(variable, DW_AT_location, size);
}

std::optional<Address> compute_property(Dwarf_Die owner, unsigned name, Address object,
                                        Dwarf_Die function, const MachineFrame& frame,
                                        const Memory& memory) {
  LocationMachine machine(function, frame, memory);
  machine.object = object;
  const std::optional<VariableLocation> result = machine.run(owner, name, sizeof(Address));
  if (!result || result->address) return result ? result->address : std::nullopt;
  Address value = 0;
  result->bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string linker_name_of(Dwarf_Die variable) {
  Dwarf_Attribute attribute;
  if (dwarf_hasattr_integrate(&variable, DW_AT_external) == 0) return {};
  const char* name =
      dwarf_formstring(dwarf_attr_integrate(&variable, DW_AT_linkage_name, &attribute));
  return name != nullptr ? std::string(name) : std::string(values::name_of(variable));
}

std::optional<std::uint64_t> thread_local_offset(Dwarf_Die variable) {
  Dwarf_Attribute attribute;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_attr_integrate(&variable, DW_AT_location, &attribute) == nullptr ||
      dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 2)
    return std::nullopt;
  const bool is_constant =
      operations[0].atom == DW_OP_const8u || operations[0].atom == DW_OP_const4u;
  const bool is_thread_local = operations[1].atom == DW_OP_form_tls_address ||
                               operations[1].atom == DW_OP_GNU_push_tls_address;
  return is_constant && is_thread_local ? std::optional(operations[0].number) : std::nullopt;
}

std::optional<Address> import_slot_of(Dwarf_Die variable, Module& module) {
  const std::string name = linker_name_of(variable);
  const std::optional<Address> slot =
      name.empty() ? std::nullopt : module.file()->import_slot(name);
  return slot ? std::optional(module.loaded(*slot)) : std::nullopt;
}

}  // namespace sonde::expr
