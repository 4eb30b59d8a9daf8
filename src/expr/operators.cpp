// The built-in operators, assignments and casts.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "expr/evaluator.h"
#include "expr/library.h"
#include "values/scalars.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

// Where the part or the whole of `object` that has the other class is.
Address related_address(const Object& object, const Type& type, std::string_view how) {
  if (object.address == 0 || object.type.kind() != TypeKind::record || how == "reinterpret_cast")
    return object.address;
  if (how == "dynamic_cast" && type.kind() != TypeKind::record)
    return object.most_derived().address;
  if (type.kind() != TypeKind::record) return object.address;
  if (const std::optional<Address> base = base_address(object, type)) return *base;
  if (how == "dynamic_cast") {
    const Object whole = object.most_derived();
    const std::string name = values::dynamic_type_name(object.memory(), object.address);
    if (name.empty() ||
        values::canonical_name(name) != values::canonical_name(whole.type.plain().name()))
      fail(
          "can't tell the object's class: the debug information lacks it, or the object is "
          "corrupt");
    return base_address(whole, type).value_or(0);
  }
  Address address = object.address;
  for (const values::Member& member :
       path_to_base(type, object.type).value_or(std::vector<values::Member>())) {
    if (member.is_virtual_base) fail("a virtual base class needs dynamic_cast");
    address -= member.offset;
  }
  return address;
}

bool copies_trivially(const Type& type) {
  if (type.kind() == TypeKind::array) return copies_trivially(type.target());
  if (type.kind() != TypeKind::record) return type.kind() != TypeKind::reference;
  if (is_one_of(type.template_name(), "std::pair std::complex") || values::element_type_of(type))
    return std::ranges::all_of(type.members(), [](const auto& each) {
      return each.is_base || copies_trivially(each.type);
    });
  return type.is_complete() && !declares_function(type, "operator=") &&
         std::ranges::all_of(type.members(), [](const values::Member& member) {
           return !member.name.starts_with("_vptr") && copies_trivially(member.type);
         });
}

// The short floats of CUDA, HIP and PyTorch.
bool is_short_float(const Value& value) {
  if (value.is_foreign || value.array || is_scalar(value.type())) return false;
  const std::optional<values::ElementType> element = values::element_type_of(value.type());
  return element && element->size <= 2;
}

}  // namespace

Value Evaluator::operand(const Value& unsettled) {
  Value value = settle(unsettled);
  if (value.array) {
    if (!value.array->shape.empty())
      fail("an array can't be part of a larger expression", "Pick one element of it.");
    return operand(array_element(*this, *value.array));
  }
  if (value.is_foreign) return value;
  if (value.type().kind() == TypeKind::array)
    return temporary(integer(value.type().target().pointer(), value.object.address));
  if (const auto element =
          is_short_float(value) ? values::element_type_of(value.type()) : std::nullopt)
    return array_element(*this, values::dense_array(*element, {}, value.object.address));
  return holder_operand(*this, value).value_or(value);
}

Number Evaluator::number(const Value& whole) {
  const Value value = operand(whole);
  if (value.is_foreign && mode_ != Mode::type_only) {
    const std::string text = host_.ask(value.spelling, false).text;
    if (text.starts_with('<')) fail(fmt::format("{} is {}", value.spelling, text));
    // A function, or a pointer to a type that only gdb knows.
    if (value.type_name.ends_with(')') || value.type_name.ends_with('*'))
      return converted(number(delegate(fmt::format("(unsigned long)({})", value.spelling))),
                       Type().pointer());
  }
  if (!is_scalar(value.type())) {
    fail(fmt::format(
        "a number is needed, not a value of type {}",
        values::short_type_name(value.is_foreign ? value.type_name : value.type().name())));
  }
  try {
    return read_number(value.object);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::memory_fault) throw;
    if (mode_ == Mode::type_only) return {value.type(), 1, 1, value.object.bit_count};
    if (Temporaries::holds(value.object.address)) fail("the value is <optimized out>");
    fail(fmt::format("Cannot access memory at address {:#x}", value.object.address));
  }
}

Number Evaluator::promote(const Number& number) const {
  if (number.is_pointer()) return number;
  return converted(number, promoted(number.type, number.width, names_.language() == Language::cpp));
}

std::int64_t Evaluator::index(const Node& node) {
  const Number found = number(value_of(node));
  if (!is_integer(found.type)) fail(fmt::format("{} is not an integer", node.source));
  if (!is_signed(found.type) && found.bits > INT64_MAX)
    fail(fmt::format("the index {} is {}, which is outside any array", node.source,
                     found.address()));
  return static_cast<std::int64_t>(found.bits);
}

bool Evaluator::truth(const Value& unsettled) {
  const Value value = settle(unsettled);
  if (class_of(value).empty() || is_short_float(value)) return number(value).is_true();
  if (mode_ == Mode::type_only) return true;
  if (const std::optional<bool> holds = holder_truth(value)) return *holds;
  if (const std::optional<Value> held = holder_operand(*this, value)) return truth(*held);
  if (const auto own = user_conversion(value, Type::builtin("bool"), true)) return truth(*own);
  fail(fmt::format("a {} is neither true nor false", values::short_type_name(value.type().name())));
}

Value Evaluator::negate(const std::string& sign, const Value& whole) {
  Value value = operand(whole);
  if (std::optional<Value> own = user_operator(sign, {value})) return *own;
  value = user_conversion(value, {}, false).value_or(value);
  if (!is_scalar(value.type())) return delegate(sign + spell(value));
  Number result = promote(number(value));
  if (sign == "+") return temporary(result);
  if (result.is_pointer() || (sign == "~" && result.is_real()))
    fail(fmt::format("`{}` doesn't take a {}", sign, result.type.name()));
  result.real = -result.real;
  return temporary(
      result.is_real() ? result : integer(result.type, sign == "~" ? ~result.bits : -result.bits));
}

Value Evaluator::address_of(const Value& whole) {
  const Value value = whole.array ? operand(whole) : whole;
  if (value.is_foreign) return delegate("&" + value.spelling);
  if (mode_ != Mode::type_only && (!value.is_in_memory() || !value.is_place))
    fail("it has no address: it is a temporary, a constant or in a register");
  if (value.object.bit_count > 0) fail("a bit field has no address");
  Value pointer = temporary(integer(value.type().pointer(), value.object.address));
  if (!value.spelling.empty()) pointer.spelling = fmt::format("(&{})", value.spelling);
  return pointer;
}

Value Evaluator::with_pointers(const std::string& sign, const Value& left, const Value& right) {
  Number a = number(left);
  Number b = number(right);
  if (a.is_real() || b.is_real())
    fail(fmt::format("`{}` can't take a pointer and a floating-point number", sign));
  if (is_comparison(sign)) {
    const bool is_literal = Temporaries::holds(a.address()) || Temporaries::holds(b.address());
    if (is_literal && a.bits != 0 && b.bits != 0)
      fail("that compares addresses, not text", "Write strcmp(A, B) == 0.");
    if (a.is_pointer() && b.is_pointer() && mode_ != Mode::type_only) {
      const bool first_is_derived = path_to_base(a.type.target(), b.type.target()).has_value();
      Number& derived = first_is_derived ? a : b;
      derived = convert(temporary(derived), first_is_derived ? b.type : a.type, "");
    }
    return boolean(
        compare(sign, integer("unsigned long", a.bits), integer("unsigned long", b.bits)));
  }
  if (left.role >= Value::Role::node || right.role >= Value::Role::node)
    fail("this iterator can only be compared and dereferenced");
  if (sign == "+" && !a.is_pointer()) std::swap(a, b);
  if (!a.is_pointer() || (sign != "-" && (sign != "+" || b.is_pointer())))
    fail(fmt::format("`{}` doesn't take these pointers", sign), "Cast them to unsigned long.");
  const Type target = a.type.target();
  // GCC and Clang step a void pointer by bytes.
  const std::size_t stride = target.plain().name() == "void" ? 1 : target.size();
  if (stride == 0) return delegate(fmt::format("{} {} {}", spell(left), sign, spell(right)));
  if (!b.is_pointer())
    return temporary(
        integer(a.type, sign == "+" ? a.bits + b.bits * stride : a.bits - b.bits * stride));
  if (b.type.target().size() != target.size()) fail("the pointers are to different types");
  return temporary(integer("long", static_cast<std::int64_t>(a.address() - b.address()) /
                                       static_cast<std::int64_t>(stride)));
}

// Cython's default: `/` is true division, and `//` and `%` round down.
Value Evaluator::pythons_division(const std::string& sign, const Number& left,
                                  const Number& right) {
  if (!right.is_true() && mode_ != Mode::type_only) fail("ZeroDivisionError: division by zero");
  const bool is_negative =
      compare("<", left, Number{left.type}) || compare("<", right, Number{left.type});
  if (may_divide_as_c && (sign == "/" ? !left.is_real() : is_negative))
    fail("can't tell whether `cdivision` holds here, and the result depends on it");
  if (left.is_real() && sign != "/") {
    Number result = calculate("/", left, right);
    result.real = sign == "//" ? std::floor(result.real) : std::fmod(left.real, right.real);
    if (sign == "%" && result.real != 0 && (result.real < 0) != (right.real < 0))
      result = calculate("+", result, right);
    return temporary(result);
  }
  const Type real = left.is_real() ? left.type : Type::builtin("double");
  if (sign == "/" || !right.is_true())
    return temporary(calculate("/", converted(left, real), converted(right, real)));
  const Number zero = integer(left.type, 0);
  const Number rest = calculate("%", left, right);
  const bool rounds = rest.is_true() && compare("<", rest, zero) != compare("<", right, zero);
  if (sign == "%") return temporary(rounds ? calculate("+", rest, right) : rest);
  return temporary(integer(left.type, calculate("/", left, right).bits - (rounds ? 1 : 0)));
}

// gdb's `first@count`.
Value Evaluator::repeated(const Value& whole, const Number& count) {
  const Value first = whole.array ? operand(whole) : whole;
  if (!first.is_in_memory() || !is_integer(count.type) || count.bits == 0 || count.bits > INT64_MAX)
    fail("`@` takes an element in memory, and a count above 0");
  return place(first.object.at(first.object.address, first.type().array(count.address())));
}

Value Evaluator::operate(const std::string& sign, const Value& first, const Value& second) {
  const Value whole_left = settle(first);
  const Value whole_right = settle(second);
  if (sign == "@") return repeated(whole_left, number(whole_right));
  if (is_string(whole_left) || is_string(whole_right)) {
    const Type type = Type::builtin(sign == "+" ? "char" : "bool");
    std::optional<Value> result;
    Value value = typed(type, [&] {
      return (result = string_operator(*this, sign, whole_left, whole_right)).value_or(Value());
    });
    if (result || mode_ == Mode::type_only) return value;
  }
  if (is_comparison(sign) && mode_ == Mode::type_only) return boolean(true);
  if (const auto holds = is_comparison(sign)
                             ? compare_containers(*this, sign, whole_left, whole_right)
                             : std::nullopt)
    return boolean(*holds);
  Value left = operand(whole_left);
  Value right = operand(whole_right);
  // An array stays one for a parameter of the operator's.
  const std::vector<Value> operands = {
      left.type().kind() == TypeKind::pointer ? whole_left : left,
      right.type().kind() == TypeKind::pointer ? whole_right : right};
  const auto is_users = [](const Value& each) {
    return each.type().kind() == TypeKind::record || each.type().kind() == TypeKind::enumeration;
  };
  if (is_users(left) || is_users(right)) {
    if (std::optional<Value> own = user_operator(sign, operands)) return *own;
    // C++20 makes `!=` out of `==`.
    if (const auto own = sign == "!=" ? user_operator("==", operands) : std::nullopt)
      return boolean(!truth(*own));
    left = user_conversion(left, {}, false).value_or(left);
    right = user_conversion(right, {}, false).value_or(right);
  }
  const auto is_opaque = [&](const Value& each) {
    const bool is_address = each.is_foreign && is_comparison(sign) && each.type_name.ends_with(')');
    return !is_scalar(each.type()) && !is_address;
  };
  if (is_opaque(left) || is_opaque(right))
    return delegate(fmt::format("({}) {} ({})", spell(whole_left), sign, spell(whole_right)));
  const Number a = promote(number(left));
  const Number b = promote(number(right));
  if (a.is_pointer() || b.is_pointer()) return with_pointers(sign, left, right);
  const bool rounds_short =
      (is_short_float(whole_left) && (is_short_float(whole_right) || !b.is_real())) ||
      (is_short_float(whole_right) && !a.is_real());
  if (rounds_short && !is_comparison(sign))
    fail("can't tell how the library rounds arithmetic on its short floats",
         "Cast an operand to float.");
  const bool shifts = sign == "<<" || sign == ">>";
  const Type type = shifts ? a.type : common_type(a.type, b.type);
  if (is_comparison(sign)) return boolean(compare(sign, converted(a, type), converted(b, type)));
  if (look_up && is_one_of(sign, "/ // %"))
    return pythons_division(sign, converted(a, type), converted(b, type));
  return typed(type, [&] {
    return temporary(calculate(sign, converted(a, type), shifts ? b : converted(b, type)));
  });
}

// `how` is a cast's keyword, "cast" for one with none, or empty for an implicit conversion.
Number Evaluator::convert(const Value& value, const Type& type, std::string_view how) {
  if (type.kind() == TypeKind::boolean) return integer(type, truth(value) ? 1 : 0);
  if (mode_ == Mode::type_only) return {type, 1, 1};
  const Value plain = operand(value);
  const Number from = number(user_conversion(plain, type, !how.empty()).value_or(plain));
  if (!from.is_pointer() || type.kind() != TypeKind::pointer) return converted(from, type);
  return integer(
      type, related_address({&scene_, from.type.target(), from.address()}, type.target(), how));
}

Value Evaluator::cast_reference(const Value& value, const Type& type, std::string_view how) {
  const bool is_related = value.type().kind() == TypeKind::record || is_same(value.type(), type);
  if (!value.is_place || (!is_related && how == "static_cast"))
    return temporary(convert(value, type, how));
  if (value.object.bit_count > 0) fail("a bit field has no address");
  const Address address = mode_ == Mode::type_only ? 0 : related_address(value.object, type, how);
  if (address == 0 && how == "dynamic_cast" && mode_ != Mode::type_only)
    fail("the cast would throw std::bad_cast");
  return place({&scene_, type, address});
}

Value Evaluator::cast(const Node& node) {
  const std::string& spelling = node.operands[0].text;
  const std::optional<Type> type = names_.type(spelling);
  const Node* inside = &node.operands[1];
  if (inside->kind == Node::Kind::braces) {
    const bool is_number = type && is_scalar(*type);
    if (is_number && inside->operands.empty()) return temporary(Number{*type});
    if (!is_number || inside->operands.size() > 1)
      fail(fmt::format("Sonde doesn't construct objects such as {}", node.source));
    inside = inside->operands.data();
  }
  // For what has no debug information, gdb takes the cast to say what its type is.
  const bool is_call = inside->kind == Node::Kind::call && !look_up;
  Value value = is_call ? call(*inside, spelling) : value_of(*inside);
  try {
    value = settle(value);
  } catch (const Error& error) {
    if (!contains(error.cause(), "has unknown type")) throw;
    value = delegate(fmt::format("({}){}", spelling, value.spelling));
  }
  if (!type) return delegate(fmt::format("({})({})", spelling, spell(value)));
  if (type->kind() == TypeKind::reference && !value.is_foreign)
    return cast_reference(value.array ? operand(value) : value, type->target(), node.text);
  if (type->plain().name() == "void") return {};
  const bool is_class = !class_of(value).empty();
  if (is_scalar(*type))
    return temporary(convert(value, *type, node.text.empty() ? "cast" : node.text));
  if (type->template_name().starts_with("std::basic_string")) {
    if (const std::optional<std::string> text = text_in(*this, value))
      return temporary_text(*text, Value::Role::text);
  }
  if (const auto base = is_class ? base_address(value.object, *type) : std::nullopt)
    return {.object = {&scene_, *type, *base}};
  if (type->kind() == TypeKind::record)
    fail(fmt::format("Sonde doesn't construct objects such as {}", node.source));
  return delegate(fmt::format("({})({})", spelling, spell(value)));
}

void Evaluator::write(const Object& target, const std::string& bytes) {
  if (target.bit_count == 0) {
    host_.write(target.address, bytes);
    return;
  }
  std::string old =
      target.memory().read_bytes(target.address, (target.first_bit + target.bit_count + 7) / 8);
  for (unsigned bit = 0; bit < target.bit_count; ++bit) {
    const unsigned value = (static_cast<unsigned char>(bytes[bit / 8]) >> (bit % 8)) & 1U;
    const unsigned at = target.first_bit + bit;
    old[at / 8] = static_cast<char>((old[at / 8] & ~(1U << (at % 8))) | (value << (at % 8)));
  }
  host_.write(target.address, old);
}

Value Evaluator::store(const Value& whole, const Value& unsettled) {
  const Value value = settle(unsettled);
  Value target = settle(whole);
  // An iterator is assigned as the pointer that it holds, and a smart pointer by its own operator.
  if (target.array || (!class_of(target).empty() && operand(target).is_place))
    target = operand(target);
  if (!target.is_place && !target.is_foreign) fail("Left operand of assignment is not an lvalue.");
  if (mode_ == Mode::type_only) return target;
  allow_effects("that would change the program");
  const bool is_number = is_scalar(target.type());
  const bool is_text = is_number && target.type().kind() == TypeKind::pointer &&
                       Temporaries::holds(number(value).address());
  if (!target.is_in_memory() || is_text) {
    const bool is_converted = is_number && !is_text;
    const std::string text =
        is_converted ? literal_for(convert(value, target.type(), "")) : spell(value);
    registers_changed_ = true;
    return delegate(fmt::format("({}) = {}", spell(target), text));
  }
  if (is_number) {
    write(target.object, bytes_of(convert(value, target.type(), "")));
    return target;
  }
  const bool fills_text = target.type().kind() == TypeKind::array && !value.is_in_memory() &&
                          value.type().kind() == TypeKind::array &&
                          value.type().size() <= target.type().size() &&
                          is_same(value.type().target(), target.type().target());
  if (fills_text || (!value.is_foreign && !value.array && is_same(target.type(), value.type()) &&
                     copies_trivially(target.type()))) {
    write(target.object, scene_.memory.read_bytes(value.object.address, value.type().size()));
    return target;
  }
  if (class_of(target) == "std::basic_string") {
    const std::optional<std::string> text = text_in(*this, value);
    if (!text || values::character_type(target.type()).size() != 1)
      fail("Sonde assigns a string only a text of plain characters");
    assign_text(target.object, *text);
  } else if (!user_operator("=", {target, value})) {
    // gdb's own `=` would copy the bytes of a class that owns memory.
    if (in_cpp() && !copies_trivially(target.type()))
      fail(fmt::format("the program has no operator= of {} that takes that",
                       values::short_type_name(target.type().name())));
    delegate(fmt::format("({}) = {}", spell(target), spell(value)));
  }
  return target;
}

Value Evaluator::store_elements(const Value& target, const Node& braces) {
  std::vector<Object> parts;
  const bool is_aggregate = target.is_in_memory() && copies_trivially(target.type());
  if (is_aggregate && target.type().kind() == TypeKind::array &&
      braces.operands.size() == target.type().length()) {
    const Type element = target.type().target();
    for (std::size_t i = 0; i < braces.operands.size(); ++i)
      parts.push_back(target.object.at(target.object.address + i * element.size(), element));
  }
  for (const values::Member& each :
       is_aggregate ? target.type().members() : std::vector<values::Member>())
    parts.push_back(target.object.part(each));
  if (parts.empty() || parts.size() != braces.operands.size())
    fail(
        "braces can be assigned only to an array or a plain structure, with a value for each "
        "element");
  // Every value is read before any is written, as in `p = {p.y, p.x}`.
  std::vector<Value> elements;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Node& node = braces.operands[i];
    if (node.kind == Node::Kind::braces || !is_scalar(parts[i].type))
      fail("braces can be assigned only numbers", "Assign each part by itself.");
    elements.push_back(temporary(convert(value_of(node), parts[i].type, "")));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) store(place(parts[i]), elements[i]);
  return target;
}

Value Evaluator::assign(const Node& node) {
  if (node.operands[1].kind == Node::Kind::braces && node.text == "=")
    return store_elements(settle(value_of(node.operands[0])), node.operands[1]);
  // The right side comes first, since C++17.
  Value value = settle(value_of(node.operands[1]));
  if (!value.is_foreign && !value.array && is_scalar(value.type()) && value.is_place)
    value = temporary(number(value));
  // One of gdb's variables takes the type of its new value, and may have had none.
  if (const Node& name = node.operands[0];
      node.text == "=" && name.kind == Node::Kind::name && name.text.starts_with('$')) {
    if (mode_ == Mode::type_only) return value;
    allow_effects("that would change the program");
    registers_changed_ = true;
    return delegate(fmt::format("{} = {}", name.text, spell(value)));
  }
  const Value target = settle(value_of(node.operands[0]));
  if (node.text == "=") return store(target, value);
  const bool is_plain = class_of(target) == "std::basic_string" ||
                        (!class_of(target).empty() && is_scalar(operand(target).type()));
  if (std::optional<Value> own =
          is_plain ? std::nullopt : user_operator(node.text, {target, value}))
    return *own;
  if (!class_of(target).empty() && !is_plain)
    fail(fmt::format("the program has no operator{} of {} that takes that", node.text,
                     values::short_type_name(target.type().name())));
  return store(target, operate(node.text.substr(0, node.text.size() - 1), target, value));
}

Value Evaluator::step(const Node& node) {
  const Value target = settle(value_of(node.operands[0]));
  const bool is_prefix = node.kind == Node::Kind::prefix;
  std::vector<Value> operands = {target};
  if (!is_prefix) operands.push_back(temporary(integer("int", 0)));
  // A list's iterator works as a pointer, but doesn't move as one.
  const bool is_plain =
      !class_of(target).empty() && is_scalar(operand(target).type()) && operand(target).is_place;
  if (std::optional<Value> own = is_plain ? std::nullopt : user_operator(node.text, operands))
    return *own;
  if (!is_scalar(operand(target).type()))
    return delegate(is_prefix ? node.text + spell(target) : spell(target) + node.text);
  const Value before = temporary(number(target));
  const Value after =
      store(target, operate(node.text.substr(1), target, temporary(integer("int", 1))));
  return is_prefix ? after : before;
}

}  // namespace sonde::expr
