#include "kernels/operands.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <span>

namespace sonde::conditions {
namespace {

using Kind = Type::Kind;

constexpr std::array<std::string_view, 4> coordinate_names = {"threadIdx", "blockIdx", "blockDim",
                                                              "gridDim"};
constexpr unsigned int general_registers = 16;
constexpr unsigned int first_xmm = 17;

void require(bool condition) {
  if (!condition) throw Unsupported();
}

std::optional<Dwarf_Word> number(Dwarf_Die die, unsigned int name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) != 0)
    return std::nullopt;
  return value;
}

Dwarf_Die type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  require(dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) != nullptr);
  require(dwarf_peel_type(&die, &die) == 0);
  return die;
}

std::vector<Dwarf_Die> children(Dwarf_Die parent) {
  std::vector<Dwarf_Die> all;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child))
    all.push_back(child);
  return all;
}

std::optional<Dwarf_Die> child_named(Dwarf_Die parent, std::string_view name) {
  std::optional<Dwarf_Die> found;
  // A definition follows its declaration.
  for (Dwarf_Die& child : children(parent)) {
    const char* own = dwarf_diename(&child);
    if (own != nullptr && own == name) found = child;
  }
  return found;
}

Type describe(Dwarf_Die die) {
  Type type = {.size = 0, .is_signed = false, .die = die};
  dwarf_aggregate_size(&die, &type.size);
  switch (dwarf_tag(&die)) {
    case DW_TAG_enumeration_type:
      return describe(type_of(die));
    case DW_TAG_base_type: {
      const Dwarf_Word encoding = number(die, DW_AT_encoding).value_or(0);
      type.kind = encoding == DW_ATE_float ? Kind::real : Kind::integer;
      type.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
      require(type.size <= 8 && encoding != DW_ATE_complex_float &&
              (type.kind == Kind::integer || type.size >= 4));
      return type;
    }
    case DW_TAG_pointer_type:
      type.kind = Kind::pointer;
      return type;
    case DW_TAG_array_type:
      type.kind = Kind::array;
      return type;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      type.kind = Kind::record;
      return type;
    default:
      throw Unsupported();
  }
}

// `steps` leave the object's address, or, if `is_value`, its bits.
Operand object(Dwarf_Die type_die, Steps steps, bool is_value = false) {
  const int tag = dwarf_tag(&type_die);
  if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
    return object(type_of(type_die), is_value ? steps : steps + Steps{{Operation::load, 8}});
  }
  const Type type = describe(type_die);
  if (type.kind == Kind::array || type.kind == Kind::record) {
    require(!is_value);
    return {type, steps};
  }
  if (!is_value) steps.push_back({Operation::load, type.size});
  if (type.kind == Kind::integer)
    steps.push_back(
        {type.is_signed ? Operation::extend_signed : Operation::extend_unsigned, type.size});
  if (type.kind == Kind::real && type.size == 4) steps.push_back({Operation::widen_float});
  return {type, steps};
}

Steps plus(Dwarf_Word offset) {
  return {{Operation::constant, offset}, {Operation::add}};
}

// Turns DWARF's locations into steps.
class Locator {
 public:
  Locator(Module& module, Dwarf* dwarf, Address pc) : module_(module), dwarf_(dwarf), pc_(pc) {}

  Operand read(Dwarf_Die variable) {
    Dwarf_Attribute attribute;
    Dwarf_Sword constant = 0;
    if (dwarf_formsdata(dwarf_attr_integrate(&variable, DW_AT_const_value, &attribute),
                        &constant) == 0) {
      // Only sdata is signed, whatever libdw makes of the other forms.
      const bool is_signed = dwarf_whatform(&attribute) == DW_FORM_sdata ||
                             dwarf_whatform(&attribute) == DW_FORM_implicit_const;
      const Dwarf_Word bits =
          is_signed ? constant : number(variable, DW_AT_const_value).value_or(0);
      return object(type_of(variable), {{Operation::constant, bits}}, true);
    }
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    require(dwarf_getlocation_addr(dwarf_attr_integrate(&variable, DW_AT_location, &attribute), pc_,
                                   &operations, &count, 1) == 1 &&
            count > 0);
    is_value_ = false;
    const Steps steps = translate({operations, count});
    return object(type_of(variable), steps, is_value_);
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

  // GCC's is always the canonical frame address.
  Steps frame_base() {
    const std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> tables(
        dwarf_getcfi_elf(dwarf_getelf(dwarf_)), dwarf_cfi_end);
    Dwarf_Frame* found = nullptr;
    require(tables && dwarf_cfi_addrframe(tables.get(), pc_, &found) == 0);
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    require(dwarf_frame_cfa(frame.get(), &operations, &count) == 0 && count > 0);
    return translate({operations, count});
  }

  Module& module_;
  Dwarf* dwarf_;
  Address pc_;
  bool is_value_ = false;
};

std::vector<Dwarf_Die> scopes_at(Dwarf* dwarf, Address pc) {
  Dwarf_Die unit;
  Dwarf_Die* found = nullptr;
  require(dwarf_addrdie(dwarf, pc, &unit) != nullptr);
  const int count = dwarf_getscopes(&unit, pc, &found);
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> owner(found, std::free);
  require(count > 0);
  return {found, found + count};
}

}  // namespace

Operand variable(Module& module, Address pad, std::string_view name) {
  require(module.debug_info() != nullptr);
  Dwarf* dwarf = module.debug_info()->dwarf();
  const Address pc = module.in_file(pad);
  Locator locator(module, dwarf, pc);
  const auto* coordinates = std::ranges::find(coordinate_names, name);
  std::optional<Dwarf_Die> self;
  for (Dwarf_Die& scope : scopes_at(dwarf, pc)) {
    const bool is_unit = dwarf_tag(&scope) == DW_TAG_compile_unit;
    if (is_unit && coordinates != coordinate_names.end()) break;
    // A member hides a global. One that is inherited, or of a lambda's class, is left to gdb.
    if (is_unit && self)
      return member(element(locator.read(*self), {{}, {{Operation::constant, 0}}}), name);
    if (const std::optional<Dwarf_Die> found = child_named(scope, name))
      return locator.read(*found);
    if (!self) self = child_named(scope, "this");
  }
  require(coordinates != coordinate_names.end());
  return {{.kind = Kind::coordinates},
          {{Operation::coordinate,
            3 * static_cast<std::uint64_t>(coordinates - coordinate_names.begin())}}};
}

Operand member(const Operand& record, std::string_view name) {
  if (record.type.kind == Kind::coordinates) {
    require(name == "x" || name == "y" || name == "z");
    return {{.is_signed = false},
            {{Operation::coordinate, record.steps.front().operand + (name[0] - 'x')}}};
  }
  require(record.type.kind == Kind::record);
  std::optional<Dwarf_Die> field = child_named(record.type.die, name);
  if (!field) throw Unsupported();
  require(dwarf_tag(&*field) == DW_TAG_member && !number(*field, DW_AT_bit_size) &&
          dwarf_hasattr(&*field, DW_AT_declaration) == 0);
  return object(type_of(*field),
                record.steps + plus(number(*field, DW_AT_data_member_location).value_or(0)));
}

Operand element(const Operand& array, const Operand& index) {
  require((array.type.kind == Kind::pointer || array.type.kind == Kind::array) &&
          index.type.kind == Kind::integer);
  const Dwarf_Die element_type = type_of(array.type.die);
  const std::vector<Dwarf_Die> dimensions =
      array.type.kind == Kind::array ? children(array.type.die) : std::vector<Dwarf_Die>();
  std::uint64_t stride = describe(element_type).size;
  for (std::size_t inner = array.type.rank + 1; inner < dimensions.size(); ++inner) {
    stride *= number(dimensions[inner], DW_AT_upper_bound).value_or(-1) + 1;
  }
  require(stride != 0);
  const Steps address =
      array.steps + index.steps +
      Steps{{Operation::constant, stride}, {Operation::multiply}, {Operation::add}};
  if (array.type.rank + 1 >= dimensions.size()) return object(element_type, address);
  Type row = array.type;
  ++row.rank;
  return {row, address};
}

}  // namespace sonde::conditions
