// What goes through gdb by its text. Its operands are evaluated here first, so gdb does no
// arithmetic and nothing is evaluated twice.
#include <dwarf.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "expr/evaluator.h"
#include "expr/library.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

// The part of an object whose class declares the method, as C++ would find it.
std::optional<Object> owner_of(const Object& object, const std::string& name) {
  const bool is_librarys = starts_with_one_of(
      object.type.template_name(),
      {"std::", "at::", "c10::", "Eigen::", "torch::", "pybind11::", "nanobind::"});
  if (is_librarys || declares_function(object.type, name)) return object;
  for (const values::Member& member : object.type.members()) {
    if (auto found = member.is_base ? owner_of(object.part(member), name) : std::nullopt)
      return found;
  }
  return std::nullopt;
}

// The C and C++ libraries' own are in system headers, or are only declared.
bool is_defined_by_user(const Declaration& function) {
  const char* file = declaring_file(function.die);
  return file != nullptr && !std::string_view(file).starts_with("<") &&
         !contains(file, "/usr/include/") && !contains(file, "/include/c++/") &&
         !contains(file, "/lib/sonde/") && !contains(file, "/lib/gcc/");
}

// gdb writes "97 'a'", "true", "0x10 <name>" and "-nan(0x400000)".
std::optional<Number> parse_shown(const Type& type, const std::string& text) {
  const std::string word = text.substr(0, text.find(' '));
  if (word == "true" || word == "false") return integer(type, word == "true" ? 1 : 0);
  char* end = nullptr;
  Number number{type};
  if (number.is_real()) {
    number.real = std::strtold(word.c_str(), &end);
    number = converted(number, type);
  } else {
    number = integer(type, word.starts_with('-')
                               ? std::strtoll(word.c_str(), &end, 0)
                               : static_cast<SignedBits>(std::strtoull(word.c_str(), &end, 0)));
  }
  const bool is_whole = !word.empty() && *end == '\0' && (number.is_real() || type.size() <= 8);
  return is_whole ? std::optional(number) : std::nullopt;
}

}  // namespace

void Evaluator::allow_effects(const char* what) {
  if (mode_ == Mode::look) throw WouldRunCode(what);
  had_effects_ = true;
}

Value Evaluator::foreign(const std::string& spelling, const Type& type) {
  return {.object = {&scene_, type}, .is_place = true, .is_foreign = true, .spelling = spelling};
}

// `type` may be unknown.
Value Evaluator::answered(const Host::Answer& answer, Type type) {
  if (answer.type == "void") return {};
  if (type.size() == 0) type = names_.type(answer.type).value_or(Type());
  if (type.size() == 0) type = type_in_catalog(answer.type);
  if (type.size() == 0) type = type_in_catalog(host_.type_of(answer.spelling, true));
  // gdb gives the address of what a reference refers to.
  const bool refers = type.kind() == TypeKind::reference;
  if (refers) type = type.target();
  Value value = foreign(answer.spelling, type);
  const bool is_known = type.size() > 0 && !answer.text.starts_with("<optimized") &&
                        !answer.text.starts_with("<synthetic");
  if (is_known && (answer.location || mode_ == Mode::type_only)) {
    value.object.address = answer.location.value_or(0);
  } else if (is_known && is_scalar(type)) {
    std::optional<Number> number = parse_shown(type, answer.text);
    if (!number && type.kind() == TypeKind::enumeration)
      number = parse_shown(type, host_.ask(fmt::format("(long)({})", answer.spelling), false).text);
    if (number) value.object = temporary(*number).object;
  }
  value.is_foreign = value.object.address == 0 && (mode_ != Mode::type_only || !is_known);
  if (value.is_foreign) value.type_name = answer.type;
  return value;
}

Type Evaluator::type_in_catalog(const std::string& spelling) const {
  if (Type builtin = Type::builtin(spelling); builtin.size() > 0) return builtin;
  const Address pc = names_.module().in_file(frame_.registers.code_address());
  return values::Catalog::of(names_.module())->find(spelling, pc).value_or(Type());
}

Value Evaluator::settle(const Value& value) {
  if (!value.is_foreign || !value.type_name.empty()) return value;
  return answered(host_.ask(value.spelling, false), value.type());
}

Value Evaluator::delegate(const std::string& expression) {
  if (mode_ == Mode::type_only)
    return answered({.type = host_.type_of(expression, false), .spelling = expression}, {});
  const Host::Answer answer = host_.ask(expression, mode_ == Mode::run);
  had_effects_ = had_effects_ || answer.spelling != expression;
  return answered(answer, {});
}

std::string Evaluator::spell(const Type& type) const {
  if (type.kind() == TypeKind::pointer && type.target().kind() != TypeKind::array)
    return type.target().kind() == TypeKind::unknown ? "void*" : spell(type.target()) + "*";
  std::string name = type.plain().name();
  Dwarf_Die die = type.plain().die().value_or(Dwarf_Die{});
  if (name.ends_with("{...}")) return type.name();
  if (names_.language() == Language::c &&
      (type.kind() == TypeKind::record || type.kind() == TypeKind::enumeration)) {
    const int tag = dwarf_tag(&die);
    return (tag == DW_TAG_union_type         ? "union "
            : tag == DW_TAG_enumeration_type ? "enum "
                                             : "struct ") +
           name;
  }
  return contains(name, "(anonymous") ? "'" + name + "'" : name;
}

std::string Evaluator::spell(const Value& whole) {
  const Value value = whole.array ? operand(whole) : whole;
  if (!value.spelling.empty()) return value.spelling;
  const Type& type = value.type();
  if (value.is_in_memory() && value.object.bit_count == 0) {
    if (type.kind() == TypeKind::array)
      return fmt::format("(({}){:#x})", spell(type.target().pointer()), value.object.address);
    return fmt::format("(*({}*){:#x})", spell(type), value.object.address);
  }
  if (!is_scalar(type) || value.role >= Value::Role::node ||
      (type.kind() == TypeKind::pointer && Temporaries::holds(number(value).address())))
    fail("that value exists only in Sonde, so it can't be passed to the program");
  const Number scalar = number(value);
  if (value.role == Value::Role::null) return "0";
  if (scalar.is_pointer() || type.kind() == TypeKind::enumeration)
    return fmt::format("(({}){:#x})", spell(type), scalar.address());
  return literal_for(scalar);
}

std::vector<Value> Evaluator::values_of(std::span<const Node> nodes) {
  std::vector<Value> found;
  for (const Node& each : nodes) found.push_back(settle(value_of(each)));
  return found;
}

Value Evaluator::call_by_gdb(const std::string& function, const std::vector<Value>& arguments,
                             const std::string& cast) {
  std::string text;
  for (const Value& each : arguments) text += (text.empty() ? "" : ", ") + spell(each);
  try {
    return delegate(fmt::format("{}({})", function, text));
  } catch (const Error& error) {
    // It has not been called.
    if (cast.empty() || !contains(error.cause(), "unknown return type")) throw;
    return delegate(fmt::format("({}){}({})", cast, function, text));
  }
}

Value Evaluator::call(const Node& node, const std::string& cast) {
  const Node& callee = node.operands[0];
  const std::span<const Node> arguments = std::span(node.operands).subspan(1);
  if (callee.kind == Node::Kind::name) {
    const std::optional<Declaration> found = names_.find(callee.text);
    if (!found || found->kind == Declaration::Kind::function) {
      const bool is_users = found && is_defined_by_user(*found);
      if (auto result = is_users ? std::nullopt : library_function(*this, callee.text, arguments))
        return *result;
    }
    if (!found || found->kind == Declaration::Kind::function ||
        found->kind == Declaration::Kind::method) {
      const std::vector<Value> given = values_of(arguments);
      const bool is_own = found && found->kind == Declaration::Kind::method;
      const std::optional<Value> result = is_own
                                              ? call_method(dereference(self()), callee.text, given)
                                              : call_function(callee.text, given);
      return result ? *result : call_by_gdb(callee.text, given, cast);
    }
  }
  const bool is_method = callee.kind == Node::Kind::member;
  Value object = settle(value_of(is_method ? callee.operands[0] : callee));
  if (is_method && !object.array && !object.is_foreign && object.type().kind() == TypeKind::pointer)
    object = dereference(object);
  const std::size_t open = is_method ? callee.text.find('<') : std::string::npos;
  MethodCall method{is_method ? callee.text.substr(0, open) : "operator()", std::nullopt,
                    arguments};
  if (open != std::string::npos)
    method.for_type = names_.type(callee.text.substr(open + 1, callee.text.size() - open - 2));
  Value owner = object;
  if (!class_of(object).empty())
    owner.object = owner_of(object.object, method.name).value_or(object.object);
  for (const auto family : {string_method, holder_method, array_method, container_method}) {
    if (std::optional<Value> result =
            object.is_foreign ? std::nullopt : family(*this, owner, method))
      return *result;
  }
  // A data member may be a pointer to a function, or an object that can be called.
  const bool is_data = is_method && !class_of(object).empty() && object.object.member(callee.text);
  if (is_data) object = member(object, callee.text);
  const std::string name = is_method && !is_data ? callee.text : "operator()";
  const std::vector<Value> given = values_of(arguments);
  if (std::optional<Value> result = call_method(object, name, given)) return *result;
  if (auto result = name == "operator()" ? call_pointer(object, given) : std::nullopt)
    return *result;
  return call_by_gdb(
      is_method && !is_data ? fmt::format("({}).{}", spell(object), name) : spell(object), given);
}

}  // namespace sonde::expr
