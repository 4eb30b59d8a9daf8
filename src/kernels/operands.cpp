#include "kernels/operands.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <span>

#include "expr/locations.h"
#include "expr/numbers.h"
#include "values/dies.h"

namespace sonde::conditions {
namespace {

using Kind = Type::Kind;

constexpr std::array<std::string_view, 4> coordinate_names = {"threadIdx", "blockIdx", "blockDim",
                                                              "gridDim"};
constexpr unsigned int general_registers = 16;
constexpr unsigned int first_xmm = 17;

// `steps` leave the object's address, or, if `is_value`, its bits.
Operand object(const Type& type, Steps steps, bool is_value = false) {
  if (type.kind() == Kind::reference)
    return object(type.target(), is_value ? steps : steps + Steps{{Operation::load, 8}});
  if (type.kind() == Kind::array || type.kind() == Kind::record) {
    require(!is_value);
    return {type, steps};
  }
  const std::uint64_t size = type.size();
  require(expr::is_scalar(type) && size <= 8 && (type.kind() != Kind::floating || size >= 4));
  if (!is_value) steps.push_back({Operation::load, size});
  if (expr::is_integer(type))
    steps.push_back(
        {expr::is_signed(type) ? Operation::extend_signed : Operation::extend_unsigned, size});
  if (type.kind() == Kind::floating && size == 4) steps.push_back({Operation::widen_float});
  return {type, steps};
}

Steps plus(Dwarf_Word offset) {
  return {{Operation::constant, offset}, {Operation::add}};
}

// Turns DWARF's locations into steps.
class Locator {
 public:
  Locator(Module& module, Dwarf_Die function, Address pc)
      : module_(module), function_(function), pc_(pc) {}

  Operand read(const expr::Declaration& declaration) {
    Dwarf_Die variable = declaration.die;
    if (const std::optional<Address> slot = expr::import_slot_of(variable, module_))
      return object(declaration.type, {{Operation::constant, *slot}, {Operation::load, 8}});
    if (const std::optional<Dwarf_Word> bits = values::number_in(variable, DW_AT_const_value))
      return object(declaration.type, {{Operation::constant, *bits}}, true);
    Dwarf_Attribute attribute;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    require(dwarf_getlocation_addr(dwarf_attr_integrate(&variable, DW_AT_location, &attribute), pc_,
                                   &operations, &count, 1) == 1 &&
            count > 0);
    is_value_ = false;
    const Steps steps = translate({operations, count});
    return object(declaration.type, steps, is_value_);
  }

 private:
  Steps translate(std::span<const Dwarf_Op> operations) {
    Steps steps;
    for (const Dwarf_Op& operation : operations) {
      require(!is_value_);
      if (operation.atom == DW_OP_form_tls_address ||
          operation.atom == DW_OP_GNU_push_tls_address) {
        require(steps.size() == 1 && steps[0].operation == Operation::constant);
        steps[0].operation = Operation::thread_local_address;
      } else {
        steps = steps + translate(operation);
      }
    }
    return steps;
  }

  Steps translate(const Dwarf_Op& operation) {
    const unsigned int atom = operation.atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
      return {{Operation::constant, atom - DW_OP_lit0}};
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
      return {{Operation::constant, operation.number}};
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
      return based(atom - DW_OP_breg0, operation.number);
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) return in_register(atom - DW_OP_reg0);
    switch (atom) {
      case DW_OP_addr:
        require(operation.number != 0);
        return {{Operation::constant, module_.loaded(operation.number)}};
      case DW_OP_bregx:
        return based(operation.number, operation.number2);
      case DW_OP_fbreg:
        return frame_base() + plus(operation.number);
      case DW_OP_plus_uconst:
        return plus(operation.number);
      case DW_OP_deref:
        return {{Operation::load, 8}};
      case DW_OP_stack_value:
        is_value_ = true;
        return {};
      default:
        throw Unsupported();
    }
  }

  static Steps based(Dwarf_Word which, Dwarf_Word offset) {
    require(which < general_registers);
    return Steps{{Operation::general_register, which}} + plus(offset);
  }

  Steps in_register(unsigned int which) {
    is_value_ = true;
    return which >= first_xmm ? Steps{{Operation::vector_register, which - first_xmm}}
                              : based(which, 0);
  }

  // GCC's is the canonical frame address, and Clang's is a register.
  Steps frame_base() {
    Dwarf_Attribute attribute;
    Dwarf_Op* base = nullptr;
    std::size_t count = 0;
    require(dwarf_getlocation_addr(dwarf_attr(&function_, DW_AT_frame_base, &attribute), pc_, &base,
                                   &count, 1) == 1 &&
            count == 1);
    if (base->atom >= DW_OP_reg0 && base->atom <= DW_OP_reg31)
      return based(base->atom - DW_OP_reg0, 0);
    require(base->atom == DW_OP_call_frame_cfa);
    return canonical_frame_address();
  }

  Steps canonical_frame_address() {
    Dwarf_CFI* tables = module_.file()->unwind_tables();
    Dwarf_Frame* found = nullptr;
    require(tables != nullptr && dwarf_cfi_addrframe(tables, pc_, &found) == 0);
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    require(dwarf_frame_cfa(frame.get(), &operations, &count) == 0 && count > 0);
    return translate({operations, count});
  }

  Module& module_;
  Dwarf_Die function_;
  Address pc_;
  bool is_value_ = false;
};

}  // namespace

Operand variable(expr::Names& names, Address pad, const std::string& name) {
  using Declared = expr::Declaration::Kind;
  const std::optional<expr::Declaration> found = names.find(name);
  const auto* coordinates = std::ranges::find(coordinate_names, name);
  if (coordinates != coordinate_names.end() && (!found || found->kind == Declared::global)) {
    const auto first = 3 * static_cast<std::uint64_t>(coordinates - coordinate_names.begin());
    return {.steps = {{Operation::coordinate, first}}, .is_coordinates = true};
  }
  if (!found) throw Unsupported();
  if (found->kind == Declared::member) return member(variable(names, pad, "this"), name);
  require(found->kind == Declared::local || found->kind == Declared::global ||
          found->kind == Declared::constant);
  Module& module = names.module();
  return Locator(module, names.function(), module.in_file(pad)).read(*found);
}

Operand member(const Operand& record, const std::string& name) {
  if (record.is_coordinates) {
    require(name == "x" || name == "y" || name == "z");
    return {Type::builtin("unsigned int"),
            {{Operation::coordinate, record.steps.front().operand + (name[0] - 'x')}}};
  }
  const bool is_pointer = record.type.kind() == Kind::pointer;
  const std::vector<values::Member> members =
      (is_pointer ? record.type.target() : record.type).members();
  const auto field = std::ranges::find(members, name, &values::Member::name);
  require(field != members.end() && field->bit_count == 0);
  return object(field->type, record.steps + plus(field->offset));
}

Operand element(const Operand& array, const Operand& index) {
  const Type type = array.type.target();
  require((array.type.kind() == Kind::pointer || array.type.kind() == Kind::array) &&
          expr::is_integer(index.type) && type.size() != 0);
  return object(
      type, array.steps + index.steps +
                Steps{{Operation::constant, type.size()}, {Operation::multiply}, {Operation::add}});
}

}  // namespace sonde::conditions
