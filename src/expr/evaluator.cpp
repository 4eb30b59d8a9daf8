// Names, members, subscripts, and the order of evaluation.
#include "expr/evaluator.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "expr/library.h"
#include "expr/locations.h"
#include "values/dies.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

// gdb works out the sizes of C's variable-length arrays.
bool has_variable_length(Dwarf_Die variable) {
  bool found = false;
  Dwarf_Attribute attribute;
  for (int depth = 0; depth < 16 && !found; ++depth) {
    if (dwarf_formref_die(dwarf_attr_integrate(&variable, DW_AT_type, &attribute), &variable) ==
        nullptr)
      break;
    if (dwarf_tag(&variable) != DW_TAG_array_type) continue;
    values::each_child(variable, [&](Dwarf_Die range) {
      for (const unsigned bound : {DW_AT_upper_bound, DW_AT_count})
        found = found || (dwarf_hasattr(&range, bound) != 0 && !values::number_in(range, bound));
    });
  }
  return found;
}

// Each place where a base class has the member. Two are an ambiguity.
void collect_members(const Object& record, std::string_view name, bool follows_vtables,
                     std::vector<Object>& found) {
  const std::vector<values::Member> members = record.type.members();
  if (const auto own = std::ranges::find(members, name, &values::Member::name);
      own != members.end()) {
    const Object part = record.part(*own);
    if (found.empty() || found.back().address != part.address) found.push_back(part);
    return;
  }
  for (const values::Member& each : members) {
    if (!each.name.empty()) continue;
    const bool is_skipped = each.is_virtual_base && !follows_vtables;
    collect_members(is_skipped ? record.at(record.address, each.type) : record.part(each), name,
                    follows_vtables, found);
  }
}

}  // namespace

std::string class_of(const Value& value) {
  const bool is_class =
      !value.array && !value.is_foreign && value.type().kind() == TypeKind::record;
  return is_class ? value.type().template_name() : "";
}

std::vector<std::string> unknown_names(const Node& node, Names& names) {
  std::vector<std::string> unknown;
  if (node.kind == Node::Kind::name && !is_library_name(node.text) && !names.find(node.text))
    unknown.push_back(node.text);
  for (const Node& operand : node.operands) {
    for (std::string& name : unknown_names(operand, names)) unknown.push_back(std::move(name));
  }
  return unknown;
}

Evaluator::Evaluator(Names& names, const MachineFrame& frame, const values::Scene& scene,
                     Temporaries& temporaries, Host& host, Mode mode)
    : names_(names),
      frame_(frame),
      scene_(scene),
      temporaries_(temporaries),
      host_(host),
      mode_(mode) {}

Value Evaluator::evaluate(const Node& node) {
  keeps_results_ = node.kind == Node::Kind::assignment &&
                   node.operands[0].kind == Node::Kind::name &&
                   node.operands[0].text.starts_with('$');
  try {
    Value value = settle(value_of(node));
    // A value that can't be read is an error here, not a text that says so.
    if (value.is_in_memory() && is_scalar(value.type())) number(value);
    if (value.is_in_memory() && value.type().kind() == TypeKind::record && mode_ != Mode::type_only)
      (void)scene_.memory.read<char>(value.object.address);
    return value;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::memory_fault && error.code() != ErrorCode::unsupported) throw;
    fail(error.cause());
  }
}

bool Evaluator::holds(const Node& condition) {
  const Node test{Node::Kind::binary, "&&", {condition, {Node::Kind::number, "1"}}};
  return number(evaluate(test)).is_true();
}

Value Evaluator::value_of(const Node& node) {
  using Kind = Node::Kind;
  if (std::optional<Value> found = look_up ? look_up(node) : std::nullopt) return *found;
  switch (node.kind) {
    case Kind::number:
    case Kind::character:
    case Kind::string:
      return literal(node);
    case Kind::name:
      return variable(node.text);
    case Kind::prefix:
      return prefix(node);
    case Kind::postfix:
      return step(node);
    case Kind::binary: {
      if (is_one_of(node.text, "&& || , and or")) return logical(node);
      const Value left = settle(value_of(node.operands[0]));
      // A shift's left operand is read before its right one can change it.
      const bool is_read_first =
          is_one_of(node.text, "<< >>") && !left.is_foreign && is_scalar(left.type());
      const Value first = is_read_first ? temporary(promote(number(left))) : left;
      return operate(node.text, first, value_of(node.operands[1]));
    }
    case Kind::assignment:
      return assign(node);
    case Kind::conditional:
      return conditional(node);
    case Kind::member:
      return member(value_of(node.operands[0]), node.text);
    case Kind::subscript:
      return subscript(node);
    case Kind::view:
      return array_view(*this, settle(value_of(node.operands[0])),
                        std::span(node.operands).subspan(1));
    case Kind::call:
      return call(node);
    case Kind::cast:
      return cast(node);
    case Kind::size_of:
      return size_of(node);
    default:
      fail(fmt::format("syntax error: `{}` is not a value here", node.source));
  }
}

Value Evaluator::literal(const Node& node) {
  if (node.kind == Node::Kind::number) return temporary(number_literal(node.text));
  if (!node.text.starts_with('"') && !node.text.starts_with('\'')) return foreign(node.text);
  const std::string bytes = literal_bytes(node.text);
  if (node.kind == Node::Kind::string) {
    Value text = temporary_text(bytes, Value::Role::plain);
    text.spelling = node.text;
    return text;
  }
  if (bytes.size() != 1)
    fail(fmt::format("{} is not one character", node.text), "A string takes double quotes.");
  return temporary(converted(integer("char", static_cast<unsigned char>(bytes[0])),
                             Type::builtin(in_cpp() ? "char" : "int")));
}

Value Evaluator::self() {
  const std::optional<Declaration> pointer = names_.find("this");
  if (!pointer) fail("there is no `this` here");
  Value own = declared(*pointer, "this");
  // Clang's `this` in a lambda is the closure, which holds the one that the source means.
  const bool is_closure =
      values::name_of(own.type().target().plain().die().value_or(Dwarf_Die{})).empty();
  if (!is_closure) return own;
  const Value outer = member(dereference(own), "this");
  return outer.type().kind() == TypeKind::pointer ? outer : address_of(outer);
}

Value Evaluator::variable(const std::string& name) {
  if (name.starts_with('$') || name.starts_with('\'')) return foreign(name);
  if (name == "this" && in_cpp()) return self();
  const bool is_keyword = in_cpp() && is_one_of(name, "true false nullptr");
  const std::optional<Declaration> found = is_keyword ? std::nullopt : names_.find(name);
  if (!found || name == "std::nullopt") {
    std::optional<Value> constant = library_constant(*this, name);
    return constant ? *constant : foreign(name);
  }
  switch (found->kind) {
    case Declaration::Kind::member:
      if (!contains(name, "::")) return member(dereference(self()), name);
      return foreign(name);
    case Declaration::Kind::capture:
      return member(dereference(declared(*found, "this")), name);
    case Declaration::Kind::method:
    case Declaration::Kind::function:
      return foreign(name);
    case Declaration::Kind::type:
      if (mode_ != Mode::type_only) fail(fmt::format("{} is a type, not a value", name));
      return place({&scene_, found->type});
    case Declaration::Kind::uncaptured:
      if (contains(values::name_of(names_.function()), "._omp_fn."))
        fail(fmt::format("the parallel region doesn't use {}", name),
             "`up` selects the frame that has it.");
      fail(fmt::format("the lambda doesn't capture {}", name), "Select the frame that has it.");
    default:
      return declared(*found, name);
  }
}

Value Evaluator::declared(const Declaration& declaration, const std::string& name) {
  const std::string spelling = declaration.is_hidden_from_gdb ? "" : name;
  if (has_variable_length(declaration.die)) return foreign(name);
  const std::optional<Address> slot = import_slot_of(declaration.die, names_.module());
  const std::optional<Address> linked =
      slot ? scene_.memory.try_read<Address>(*slot) : std::nullopt;
  const std::optional<VariableLocation> location =
      linked ? VariableLocation{linked}
             : locate(declaration.die, declaration.type.size(), names_.function(), frame_,
                      scene_.memory);
  const bool is_constant = declaration.kind == Declaration::Kind::constant;
  if (const auto address = location ? std::nullopt : host_.locate_thread_local(declaration.die))
    return referent(place({&scene_, declaration.type, *address}));
  if (!location || (!location->address && !is_constant && registers_changed_)) {
    if (spelling.empty())
      fail(fmt::format("can't tell the value of {}: a variable declared further down has its name",
                       name));
    return foreign(name, declaration.type);
  }
  // In C an enumerator is an int.
  const bool is_int = is_constant && !in_cpp() && declaration.type.size() == 4;
  const Address address = location->address ? *location->address
                                            : temporaries_.add(location->bytes, location->is_known);
  return referent({.object = {&scene_, is_int ? Type::builtin("int") : declaration.type, address},
                   .is_place = !is_constant,
                   .spelling = spelling});
}

Value Evaluator::referent(Value value) {
  if (value.is_foreign || value.type().kind() != TypeKind::reference) return value;
  const Object pointer = value.object.at(value.object.address, value.type().target().pointer());
  value.object = pointer.at(number({.object = pointer}).address(), value.type().target());
  value.is_place = true;
  return value;
}

Value Evaluator::member(const Value& unsettled, const std::string& name) {
  Value record = settle(unsettled);
  if (record.is_foreign) return foreign(fmt::format("({}).{}", record.spelling, name));
  // gdb's users write `p.x` for `p->x`, and Cython has no other way.
  if (!record.array && record.type().kind() == TypeKind::pointer) record = dereference(record);
  if (record.array || record.type().kind() != TypeKind::record)
    fail(fmt::format("there is no member {}: it is not a structure or a class", name));
  if (!record.type().is_complete() || contains(name, "::"))
    return foreign(fmt::format("({}).{}", spell(record), name));
  std::vector<Object> found;
  collect_members(record.object, name, mode_ != Mode::type_only, found);
  if (found.size() > 1)
    fail(fmt::format("{} is ambiguous: several base classes have it", name),
         "Cast to the one that you mean.");
  std::string spelling =
      record.spelling.empty() ? "" : fmt::format("({}).{}", record.spelling, name);
  if (found.empty()) {
    if (const std::optional<Declaration> shared = names_.find_in(record.type(), name);
        shared &&
        (shared->kind == Declaration::Kind::global || shared->kind == Declaration::Kind::constant))
      return declared(*shared, fmt::format("({}).{}", spell(record), name));
    // C++ gives it no meaning, but it is shown among the object's members.
    collect_members(record.object.most_derived(), name, true, found);
    spelling.clear();
  }
  if (found.empty())
    fail(fmt::format("There is no member named {} in {}.", name,
                     values::short_type_name(record.type().name())));
  return referent({.object = found.front(), .is_place = record.is_place, .spelling = spelling});
}

Value Evaluator::dereference(const Value& unsettled) {
  const Value value = settle(unsettled);
  if (std::optional<Value> held = held_value(*this, value)) return *held;
  const Value pointer = operand(value);
  if (const auto own =
          pointer.type().kind() == TypeKind::record ? user_operator("*", {pointer}) : std::nullopt)
    return *own;
  if (pointer.is_foreign || pointer.type().kind() == TypeKind::record)
    return delegate("*" + spell(pointer));
  // gdb's users write `*0x1000` for the long there.
  if (is_integer(pointer.type()) && !pointer.is_place)
    return place({&scene_, Type::builtin("long"), number(pointer).address()});
  if (pointer.type().kind() != TypeKind::pointer) fail("only a pointer can be dereferenced");
  if (pointer.role == Value::Role::past_end && mode_ != Mode::type_only)
    fail("it is the iterator past the end");
  if (pointer.type().target().kind() == TypeKind::unknown) {
    if (pointer.type().target().plain().name() == "void")
      fail("a void pointer can't be dereferenced", "Cast it first.");
    return foreign("*" + spell(value));
  }
  Value target = place({&scene_, pointer.type().target(), number(pointer).address()});
  if (!value.spelling.empty() && value.type().kind() != TypeKind::record)
    target.spelling = fmt::format("(*{})", value.spelling);
  return target;
}

Value Evaluator::prefix(const Node& node) {
  if (node.text == "++" || node.text == "--") return step(node);
  const Value value = settle(value_of(node.operands[0]));
  if (node.text == "&") return address_of(value);
  if (node.text == "!") {
    const bool is_librarys = class_of(value).starts_with("std::");
    if (std::optional<Value> own = is_librarys ? std::nullopt : user_operator("!", {value}))
      return *own;
    return boolean(!truth(value));
  }
  if (node.text != "*" && node.text != "->") return negate(node.text, value);
  try {
    const bool is_class = !class_of(value).empty();
    if (node.text == "*" || !is_class || holder_truth(value) || holder_operand(*this, value))
      return dereference(value);
    const std::optional<Value> pointer = user_operator("->", {value});
    return pointer ? dereference(*pointer) : value;
  } catch (const Error& error) {
    if (!error.cause().starts_with("it is ")) throw;
    fail(node.operands[0].source + error.cause().substr(2));
  }
}

Value Evaluator::logical(const Node& node) {
  const Value left = settle(value_of(node.operands[0]));
  if (node.text == ",") return value_of(node.operands[1]);
  const bool is_decided = truth(left) == (node.text == "||" || node.text == "or");
  // Python's give an operand.
  if (node.text == "and" || node.text == "or")
    return is_decided ? left : value_of(node.operands[1]);
  return boolean(is_decided ? node.text == "||" : truth(value_of(node.operands[1])));
}

Value Evaluator::unevaluated(const Node& node) {
  Evaluator quiet(names_, frame_, scene_, temporaries_, host_, Mode::type_only);
  quiet.look_up = look_up;
  return quiet.settle(quiet.value_of(node));
}

Value Evaluator::conditional(const Node& node) {
  const bool takes_first = truth(value_of(node.operands[0]));
  Value taken = settle(value_of(node.operands[takes_first ? 1 : 2]));
  const bool may_convert =
      !taken.is_foreign && (taken.array || taken.type().kind() != TypeKind::record);
  if (!may_convert || (taken.array && !taken.array->shape.empty())) return taken;
  // The result's type depends on both choices.
  const Value other = unevaluated(node.operands[takes_first ? 2 : 1]);
  if (other.is_foreign)
    fail(fmt::format("can't tell the type of {}", node.operands[takes_first ? 2 : 1].source));
  const auto plain_name = [](const Value& each) {
    return values::canonical_name(each.type().plain().name());
  };
  if (!taken.array && !other.array && plain_name(taken) == plain_name(other)) {
    taken.is_place = taken.is_place && other.is_place;
    return taken;
  }
  if (is_string(other) && !is_string(taken))
    return temporary_text(text_in(*this, taken).value_or(""), Value::Role::text);
  Evaluator quiet(names_, frame_, scene_, temporaries_, host_, Mode::type_only);
  const Number chosen = number(taken);
  const Number rival = quiet.number(other);
  if (chosen.is_pointer() && taken.role != Value::Role::null) {
    const bool is_base = rival.is_pointer() && rival.type.target().kind() == TypeKind::record &&
                         chosen.type.target().kind() == TypeKind::record &&
                         rival.type.target().size() < chosen.type.target().size();
    return is_base ? temporary(convert(taken, rival.type, "")) : operand(taken);
  }
  if (rival.is_pointer() || chosen.is_pointer())
    return temporary(converted(chosen, rival.is_pointer() ? rival.type : chosen.type));
  return temporary(converted(chosen, common_type(promote(chosen).type, promote(rival).type)));
}

Value Evaluator::subscript(const Node& node) {
  const Value self = settle(value_of(node.operands[0]));
  std::span<const Node> indices = std::span(node.operands).subspan(1);
  const bool slices = std::ranges::any_of(indices, [](const Node& each) {
    return each.kind == Node::Kind::range || each.kind == Node::Kind::ellipsis;
  });
  // Cython counts from the end, and takes an index for each axis.
  if (std::optional<Value> part = array_part(*this, self, indices)) return *part;
  if (slices)
    fail(fmt::format("{} is not an array of numbers, so it can't be sliced",
                     node.operands[0].source));
  // In C++20, `v[i, j]` has the comma operator.
  for (; indices.size() > 1; indices = indices.subspan(1)) settle(value_of(indices[0]));
  if (std::optional<Value> element = container_element(*this, self, indices[0])) return *element;
  const Value base = operand(self);
  const Value offset = value_of(indices[0]);
  if (const auto own = base.type().kind() == TypeKind::record ? user_operator("[]", {base, offset})
                                                              : std::nullopt)
    return *own;
  if (base.is_foreign || base.type().kind() == TypeKind::record)
    return delegate(fmt::format("({})[{}]", spell(self), spell(offset)));
  const Value pointer = operate("+", base, offset);
  if (pointer.type().kind() != TypeKind::pointer)
    fail(fmt::format("{} is not an array or a pointer", node.operands[0].source));
  Value element = dereference(pointer);
  if (!self.spelling.empty() && self.type().kind() != TypeKind::record && !is_integer(base.type()))
    element.spelling =
        fmt::format("({})[{}]", self.spelling, static_cast<std::int64_t>(number(offset).bits));
  return element;
}

Value Evaluator::size_of(const Node& node) {
  const Node& what = node.operands[0];
  std::optional<Type> type;
  if (what.kind == Node::Kind::type) {
    type = names_.type(what.text);
  } else if (const Value value = unevaluated(what);
             value.array && value.array->shape.empty() && value.role == Value::Role::accessor) {
    return size(value.array->element.size);
  } else if (value.array || value.role != Value::Role::plain || !value.type_name.empty()) {
    if (value.role != Value::Role::null)
      fail(fmt::format("can't tell the size of {}", what.source));
    type = value.type();
  } else {
    type = value.type();
  }
  if (type && type->kind() == TypeKind::reference) type = type->target();
  if (!type || type->size() == 0) return delegate(node.source);
  return size(node.text == "sizeof" ? type->size() : type->alignment());
}

Value Evaluator::temporary(const Type& type, const std::string& bytes) {
  return {.object = {&scene_, type, temporaries_.add(bytes)}};
}

Value Evaluator::temporary(const Number& number) {
  return temporary(number.type, bytes_of(number));
}

Value Evaluator::temporary_text(const std::string& text, Value::Role role) {
  Value value = temporary(Type::builtin("char").array(text.size() + 1), text + '\0');
  value.role = role;
  if (role == Value::Role::text) value.type_name = "std::string";
  return value;
}

Value Evaluator::boolean(bool holds) {
  return temporary(integer(in_cpp() || look_up ? "bool" : "int", holds ? 1 : 0));
}

Value Evaluator::typed(const Type& type, const std::function<Value()>& compute) {
  try {
    return referent(compute());
  } catch (const Error& error) {
    if (mode_ != Mode::type_only || error.code() == ErrorCode::tracer_lost) throw;
    return referent(place({&scene_, type}));
  }
}

}  // namespace sonde::expr
