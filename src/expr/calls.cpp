// Calls of the program's C++ functions and operators. Sonde chooses the overload and converts the
// arguments, and gdb then calls an address.
#include <dwarf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "expr/destructors.h"
#include "expr/evaluator.h"
#include "expr/library.h"
#include "target/arch/arch.h"
#include "target/arch/return_convention.h"
#include "target/unit.h"
#include "values/dies.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

using Binding = Parameter::Binding;

constexpr const char* word = "unsigned long";

std::optional<std::size_t> vtable_slot_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  dwarf_getlocation(dwarf_attr_integrate(&die, DW_AT_vtable_elem_location, &attribute), &steps,
                    &count);
  return count == 1 && steps->atom == DW_OP_constu ? std::optional(steps->number) : std::nullopt;
}

bool is_copy_of(Dwarf_Die die, Dwarf_Die declaration) {
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_specification}) {
    if (die.addr != declaration.addr) die = values::die_in(die, link).value_or(die);
  }
  return die.addr == declaration.addr;
}

// Its definition with code, below `parent`. The optimiser's clones, such as "f.isra.0", take other
// arguments.
std::optional<Dwarf_Die> definition_below(Dwarf_Die parent, Dwarf_Die declaration, ElfFile& file) {
  std::optional<Dwarf_Die> found;
  const auto consider = [&](Dwarf_Die die) {
    if (!found && dwarf_tag(&die) == DW_TAG_namespace)
      found = definition_below(die, declaration, file);
    Dwarf_Addr entry = 0;
    if (found || dwarf_tag(&die) != DW_TAG_subprogram || dwarf_lowpc(&die, &entry) != 0 ||
        !is_copy_of(die, declaration))
      return;
    const std::optional<Symbol> symbol = file.function_at(entry);
    if (symbol && symbol->address == entry && !contains(symbol->name, ".")) found = die;
  };
  consider(declaration);
  values::each_child(parent, consider);
  return found;
}

std::optional<Dwarf_Die> definition_of(Dwarf_Die declaration, Module& module) {
  Dwarf_Die unit;
  return definition_below(*dwarf_diecu(&declaration, &unit, nullptr, nullptr), declaration,
                          *module.file());
}

// What gdb is to take a scalar for.
Type carrier_of(const Type& type) {
  if (type.kind() == TypeKind::pointer || type.kind() == TypeKind::reference)
    return Type::builtin(word);
  if (type.kind() == TypeKind::floating) return promoted(type, 0, true);
  const char* name = type.size() == 1   ? "char"
                     : type.size() == 2 ? "short"
                     : type.size() == 4 ? "int"
                                        : "long";
  if (type.size() > 8) fail("a 128-bit integer can't be passed on to gdb");
  return Type::builtin(fmt::format("{} {}", is_signed(type) ? "signed" : "unsigned", name));
}

bool is_known(const Value& value) {
  return !value.is_foreign && !value.array && value.object.scene != nullptr;
}

std::vector<Type> types_of_values(const std::vector<Value>& values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (const Value& each : values) types.push_back(each.type());
  return types;
}

}  // namespace

void Evaluator::Call::add(const Number& number) {
  const Type carrier = carrier_of(number.type);
  types.push_back(carrier.name());
  arguments.push_back(
      literal_for(number.is_real() ? converted(number, carrier) : integer(carrier, number.bits)));
}

void Evaluator::Call::add(Address address) {
  add(integer(word, address));
}

Value Evaluator::make(const Call& call, const std::string& result) {
  allow_effects("that would run code in the program");
  return delegate(
      fmt::format("(({} (*)({})){:#x})({})", result,
                  call.types.empty() ? "void" : fmt::format("{}", fmt::join(call.types, ", ")),
                  call.address, fmt::join(call.arguments, ", ")));
}

Address Evaluator::library_address(const std::string& symbol) {
  const std::optional<Address> address =
      symbol.empty() ? std::nullopt : host_.function_named(symbol);
  if (!address) fail("that needs a function of the standard library that the program doesn't have");
  return *address;
}

void Evaluator::call_on(Address function, Address argument) {
  Call call{function};
  call.add(argument);
  make(call, "void");
}

// A sanitizer doesn't see this allocator. A literal's copy is never freed, since the program may
// keep its address.
Address Evaluator::copy_into_program(const std::string& bytes) {
  Call call{library_address("__libc_malloc")};
  call.add(bytes.size());
  const Address address = number(make(call, word)).address();
  if (address == 0) fail("the program is out of memory");
  host_.write(address, bytes);
  return address;
}

Address Evaluator::new_temporary(const std::string& bytes) {
  const Address address = copy_into_program(bytes);
  if (!keeps_results_) leftovers_.blocks.push_back(address);
  return address;
}

void Evaluator::clean_up(const Leftovers& leftovers) {
  Destructors destructors(*this, host_);
  for (std::size_t i = leftovers.objects.size(); i-- > 0;)
    destructors.destroy(leftovers.objects[i]);
  for (const Address block : leftovers.blocks) call_on(library_address("__libc_free"), block);
}

// The result may hold a lock or a large buffer, so the call is not made if it can't be undone.
void Evaluator::require_destructor(const Type& result) {
  const std::string obstacle = keeps_results_ ? "" : Destructors(*this, host_).obstacle_in(result);
  if (obstacle.empty()) return;
  fail(fmt::format("the result couldn't be destroyed: the destructor of {} has no code of its own",
                   obstacle),
       "Build this file with -O0. Or `print $kept = CALL` makes the call, and keeps its result for "
       "good.");
}

void Evaluator::assign_text(const Object& string, const std::string& text) {
  Call call{library_address(string_symbol(string.type, "6assignEPKcm"))};
  call.add(string.address);
  call.add(new_temporary(text + '\0'));
  call.add(text.size());
  make(call, word);
}

Value Evaluator::new_string(const Type& type, const std::string& text) {
  if (type.plain().name().starts_with("std::basic_string<"))
    fail("Sonde doesn't construct a string of libstdc++'s old ABI");
  const Object string{&scene_, type, new_temporary(std::string(type.size(), '\0'))};
  // An empty one is all zeros, but for libstdc++'s pointer to the string's own buffer.
  if (type.plain().name().starts_with("std::__cxx11::"))
    host_.write(string.address, bytes_of(integer(word, string.address + 2 * sizeof(Address))));
  assign_text(string, text);
  if (!keeps_results_) leftovers_.objects.push_back(string);
  return {.object = string};
}

void Evaluator::pass(Call& call, const Parameter& parameter, const Value& given) {
  const Type& type = parameter.type;
  const bool is_text = type.template_name() == "std::basic_string" &&
                       (parameter.binding == Binding::value || !path_to_base(given.type(), type));
  if (is_text) {
    // The ABI passes such a class by the address of a copy.
    call.add(new_string(type, text_in(*this, given).value_or("")).object.address);
    return;
  }
  const bool is_whole = given.is_in_memory() && given.object.bit_count == 0;
  const std::optional<Address> own = is_whole ? base_address(given.object, type) : std::nullopt;
  if (own && parameter.binding != Binding::value) {
    call.add(*own);
  } else if (is_scalar(type)) {
    const bool is_literal = given.type().kind() == TypeKind::array && !given.is_in_memory();
    const Number value = is_literal ? integer(type, copy_into_program(scene_.memory.read_bytes(
                                                        given.object.address, given.type().size())))
                                    : convert(given, type, "");
    if (value.is_pointer() && Temporaries::holds(value.address()))
      fail("that value exists only in Sonde, so it can't be passed to the program");
    parameter.binding == Binding::value ? call.add(value)
                                        : call.add(new_temporary(bytes_of(value)));
  } else if (own) {
    call.types.push_back(spell(type));
    call.arguments.push_back(spell(place(given.object.at(*own, type))));
  } else {
    fail("that object is not in the program's memory, so it can't be passed to a function");
  }
}

std::optional<Address> Evaluator::code_of(const Function& function) {
  if (function.code) return function.code;
  Module& module = names_.module();
  if (std::optional<Dwarf_Die> own = definition_of(function.die, module))
    return module.loaded(entry_of(&*own));
  const std::string symbol = linkage_name_of(function.die);
  return symbol.starts_with("_Z") ? host_.function_named(symbol) : std::nullopt;
}

Value Evaluator::invoke(const Function& function, std::span<const Value> arguments) {
  // Only the definition may say what `auto` came to.
  Dwarf_Die die = definition_of(function.die, names_.module()).value_or(function.die);
  const Type result = Type::of(values::Catalog::of(names_.module()), die);
  const bool is_void = result.plain().name() == "void";
  if (mode_ == Mode::type_only) return is_void ? Value() : referent({.object = {&scene_, result}});
  allow_effects("that would run code in the program");
  Call call;
  if (const std::optional<std::size_t> slot = vtable_slot_of(function.die)) {
    const Address object =
        base_address(arguments[0].object, function.parameters[0].type).value_or(0);
    call.address =
        scene_.memory.read<Address>(scene_.memory.read<Address>(object) + *slot * sizeof(Address));
  } else if (const std::optional<Address> code = code_of(function)) {
    call.address = *code;
  } else {
    fail(fmt::format("{} has no code of its own in the program: it is inlined, or never used",
                     values::name_of(function.die)));
  }
  std::optional<Object> made;
  const bool is_in_memory = return_convention_of(&die).where == ReturnConvention::Where::memory;
  if (result.kind() == TypeKind::record && result.size() > 0) {
    if (is_in_memory) require_destructor(result);
    made = Object{&scene_, result, new_temporary(std::string(result.size(), '\0'))};
  }
  const bool is_made_in_place = made && arch::passes_result_address_first && is_in_memory;
  if (is_made_in_place) call.add(made->address);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    pass(call, function.parameters[i], arguments[i]);
  if (is_void || is_made_in_place) {
    make(call, "void");
  } else if (made) {
    delegate(fmt::format("{} = {}", spell(place(*made)), make(call, spell(result)).spelling));
  }
  if (made && !keeps_results_) {
    if (is_in_memory) leftovers_.objects.push_back(*made);
    leftovers_.has_result = true;
  }
  if (is_void || made) return {.object = made.value_or(Object())};
  if (!is_scalar(result) && result.kind() != TypeKind::reference) return make(call, spell(result));
  const Number value = number(make(call, carrier_of(result).name()));
  return referent(temporary(result, bytes_of(value)));
}

std::optional<Value> Evaluator::call_best(std::vector<Function> candidates,
                                          std::vector<Value> arguments) {
  if (!in_cpp()) return std::nullopt;
  for (Value& each : arguments) {
    each = settle(each);
    if (each.array && each.array->shape.empty()) each = operand(each);
    if (!is_known(each)) return std::nullopt;
  }
  std::optional<Function> best = best_overload(candidates, arguments);
  if (!best || best->is_variadic) return std::nullopt;
  // Only a method that the program uses has code, and a const one does no less than its twin.
  if (best->is_method && best->parameters[0].binding == Binding::reference &&
      !vtable_slot_of(best->die) && !code_of(*best)) {
    const auto twin = std::ranges::find_if(candidates, [&](const Function& each) {
      return each.is_method && each.parameters[0].binding == Binding::const_reference &&
             std::ranges::equal(each.parameters, best->parameters, is_same, &Parameter::type,
                                &Parameter::type);
    });
    if (twin != candidates.end()) best = *twin;
  }
  return invoke(*best, arguments);
}

// Nothing if it is gdb's to call: a function of C's, or one that the debug information lacks.
std::optional<Value> Evaluator::call_function(const std::string& name,
                                              const std::vector<Value>& arguments) {
  if (!in_cpp()) return std::nullopt;
  const std::vector<Type> types = types_of_values(arguments);
  std::vector<Function> candidates;
  for (const Dwarf_Die die : names_.overloads(name, types)) {
    candidates.push_back(function_of(values::Catalog::of(names_.module()), die, name));
    if (candidates.back().is_method) candidates.pop_back();
  }
  const bool is_cs = std::ranges::all_of(candidates, [&](const Function& each) {
    return !linkage_name_of(each.die).starts_with("_Z") && !code_of(each);
  });
  if (is_cs) return std::nullopt;
  std::optional<Value> result = call_best(candidates, arguments);
  if (!result) refuse_mismatch(name, candidates, arguments);
  return result;
}

// gdb can call the others, but would not destroy an object that one returns.
std::optional<Value> Evaluator::call_pointer(const Value& pointer,
                                             const std::vector<Value>& arguments) {
  if (!in_cpp() || !is_known(pointer) || pointer.type().kind() != TypeKind::pointer)
    return std::nullopt;
  std::optional<Dwarf_Die> signature = pointer.type().target().plain().die();
  if (!signature || dwarf_tag(&*signature) != DW_TAG_subroutine_type) return std::nullopt;
  Function function = function_of(values::Catalog::of(names_.module()), *signature, "");
  if (function.result.kind() != TypeKind::record) return std::nullopt;
  function.code = mode_ == Mode::type_only ? 0 : number(pointer).address();
  return call_best({function}, arguments);
}

std::optional<Value> Evaluator::call_method(const Value& self, const std::string& name,
                                            std::vector<Value> arguments) {
  if (class_of(self).empty() && self.type().kind() != TypeKind::record) return std::nullopt;
  const std::vector<Function> candidates =
      in_cpp() && is_known(self) ? methods_named(self.type(), name) : std::vector<Function>();
  std::vector<Function> shared = candidates;
  std::erase_if(shared, [](const Function& each) { return each.is_method; });
  if (!shared.empty() && shared.size() < candidates.size())
    fail(fmt::format("can't choose between the static and the other overloads of {}", name));
  if (candidates.empty()) return std::nullopt;
  if (shared.empty()) arguments.insert(arguments.begin(), self);
  std::optional<Value> result = call_best(candidates, arguments);
  if (!result) refuse_mismatch(name, candidates, arguments);
  return result;
}

// gdb would convert what C++ doesn't. But only it can pass some values, and a variable count of
// them.
void Evaluator::refuse_mismatch(const std::string& name, const std::vector<Function>& candidates,
                                const std::vector<Value>& arguments) {
  const bool is_gdbs = candidates.size() == 1 &&
                       (candidates[0].is_variadic || !std::ranges::all_of(arguments, is_known));
  if (is_gdbs) return;
  std::vector<std::string> types;
  for (std::size_t i = candidates[0].is_method ? 1 : 0; i < arguments.size(); ++i)
    types.push_back(values::short_type_name(
        arguments[i].type_name.empty() ? arguments[i].type().name() : arguments[i].type_name));
  fail(fmt::format("the program has no {} that takes ({})", name, fmt::join(types, ", ")),
       "Sonde constructs no object for an argument but a std::string, and instantiates no "
       "template.");
}

std::optional<Value> Evaluator::user_operator(const std::string& sign,
                                              const std::vector<Value>& operands) {
  const auto has = [&](TypeKind kind) {
    return std::ranges::any_of(
        operands, [&](const Value& each) { return is_known(each) && each.type().kind() == kind; });
  };
  if (!in_cpp() || (!has(TypeKind::record) && !has(TypeKind::enumeration))) return std::nullopt;
  const std::string name = "operator" + sign;
  std::vector<Function> candidates = methods_named(operands[0].type(), name);
  const std::vector<Type> types = types_of_values(operands);
  for (const Dwarf_Die die : names_.overloads(name, types))
    candidates.push_back(function_of(values::Catalog::of(names_.module()), die, name));
  std::erase_if(candidates, [&](const Function& each) {
    const auto is_enumeration = [](const Parameter& parameter) {
      return parameter.type.kind() == TypeKind::enumeration;
    };
    return each.parameters.size() != operands.size() ||
           (!has(TypeKind::record) && std::ranges::none_of(each.parameters, is_enumeration));
  });
  return candidates.empty() ? std::nullopt : call_best(candidates, operands);
}

std::optional<Value> Evaluator::user_conversion(const Value& value, const Type& type,
                                                bool is_explicit) {
  if (!in_cpp() || !is_known(value) || value.type().kind() != TypeKind::record) return std::nullopt;
  std::vector<Function> candidates = conversions_to_scalars(value.type(), is_explicit);
  std::erase_if(candidates, [&](const Function& each) { return !is_same(each.result, type); });
  if (candidates.empty()) candidates = conversions_to_scalars(value.type(), false);
  return candidates.empty() ? std::nullopt : call_best(candidates, {value});
}

}  // namespace sonde::expr
