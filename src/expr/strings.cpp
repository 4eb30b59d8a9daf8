// std::string and std::string_view.
#include <fmt/format.h>

#include "base/error.h"
#include "expr/library.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

constexpr std::size_t longest_text = std::size_t{1} << 28U;

struct Characters {
  Object first;
  std::size_t count = 0;
};

Characters characters_of(const Value& self) {
  if (self.role == Value::Role::text)
    return {self.object.at(self.object.address, self.type().target()), self.type().length() - 1};
  const values::Contents contents = values::contents_of(self.object);
  if (!contents.first || !contents.length)
    throw Error(ErrorCode::unsupported, "the string's members are not as expected");
  return {*contents.first, *contents.length};
}

std::string required_text(Evaluator& evaluator, const Value& value) {
  if (std::optional<std::string> text = text_in(evaluator, value)) return *text;
  const Number letter = evaluator.number(value);
  if (letter.type.size() != 1) fail("a string or a character is needed");
  return {static_cast<char>(letter.bits)};
}

Value character_at(const Characters& text, std::int64_t index, bool may_be_terminator) {
  const auto position = static_cast<std::size_t>(index);
  if (position > text.count || (position == text.count && !may_be_terminator))
    fail(fmt::format("index {} is outside its {} elements", index, text.count));
  return place(
      text.first.at(text.first.address + position * text.first.type.size(), text.first.type));
}

Value search(Evaluator& evaluator, const Value& self, const MethodCall& call) {
  const std::string text = required_text(evaluator, self);
  const std::string part = required_text(evaluator, evaluator.value_of(call.arguments[0]));
  if (call.name == "starts_with") return evaluator.boolean(text.starts_with(part));
  if (call.name == "ends_with") return evaluator.boolean(text.ends_with(part));
  if (call.name == "contains") return evaluator.boolean(text.find(part) != std::string::npos);
  const std::size_t usual = call.name == "find" ? 0 : std::string::npos;
  const std::size_t from = call.arguments.size() > 1
                               ? evaluator.number(evaluator.value_of(call.arguments[1])).address()
                               : usual;
  return evaluator.size(call.name == "find" ? text.find(part, from) : text.rfind(part, from));
}

Value substring(Evaluator& evaluator, const Value& self, std::span<const Node> bounds) {
  const std::string text = required_text(evaluator, self);
  const auto bound = [&](std::size_t which, std::size_t otherwise) {
    return which < bounds.size() ? evaluator.number(evaluator.value_of(bounds[which])).address()
                                 : otherwise;
  };
  const std::size_t start = bound(0, 0);
  if (start > text.size())
    fail(fmt::format("index {} is outside its {} elements", start, text.size()));
  return evaluator.temporary_text(text.substr(start, bound(1, std::string::npos)),
                                  Value::Role::text);
}

}  // namespace

std::string string_symbol(const Type& type, std::string_view member) {
  const std::string name = type.plain().name();
  if (values::short_type_name(name) != "std::string") return "";
  std::string symbol;
  if (name.starts_with("std::__cxx11::")) {
    symbol = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
  } else if (name.starts_with("std::__1::")) {
    symbol = "_ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE";
  } else if (name.starts_with("std::basic_string<")) {
    symbol = "_ZNSs";
  }
  return symbol.empty() ? symbol : symbol.append(member);
}

bool is_string(const Value& value) {
  return value.role == Value::Role::text ||
         is_one_of(class_of(value), "std::basic_string std::basic_string_view");
}

std::optional<std::string> text_in(Evaluator& evaluator, const Value& value) {
  if (is_string(value)) {
    const Characters text = characters_of(value);
    if (text.first.type.size() != 1)
      fail("only the size and the characters of a wide string can be used");
    if (text.count > longest_text) fail("the string is too long to be read whole");
    return text.first.memory().read_bytes(text.first.address, text.count);
  }
  const Value pointer = evaluator.operand(value);
  const Type letter = pointer.type().target();
  if (pointer.type().kind() != TypeKind::pointer || !is_integer(letter) || letter.size() != 1)
    return std::nullopt;
  const Address start = evaluator.number(pointer).address();
  const Memory& memory = evaluator.scene().memory;
  std::string text;
  for (std::size_t limit = 256; limit <= longest_text; limit *= 16) {
    text = memory.try_read<char>(start) ? memory.read_c_string(start, limit) : "";
    if (memory.try_read<char>(start + text.size()) == '\0') return text;
    if (text.size() < limit) break;
  }
  fail(fmt::format("there is no whole C string at {:#x}", start));
}

std::optional<Value> string_method(Evaluator& evaluator, const Value& self,
                                   const MethodCall& call) {
  if (!is_string(self)) return std::nullopt;
  const std::size_t given = call.arguments.size();
  const Type letter =
      self.role == Value::Role::text ? self.type().target() : values::character_type(self.type());
  const auto as = [&](const Type& type, const std::function<Value(const Characters&)>& compute) {
    return evaluator.typed(type, [&] { return compute(characters_of(self)); });
  };
  if (given == 0 && is_one_of(call.name, "size length"))
    return as(Type::builtin("std::size_t"),
              [&](const Characters& text) { return evaluator.size(text.count); });
  if (given == 0 && call.name == "empty")
    return as(Type::builtin("bool"),
              [&](const Characters& text) { return evaluator.boolean(text.count == 0); });
  if (given == 0 && is_one_of(call.name, "c_str data begin cbegin end cend")) {
    return as(letter.pointer(), [&](const Characters& text) {
      const std::size_t skipped = call.name.ends_with("end") ? text.count : 0;
      return evaluator.temporary(
          integer(letter.pointer(), text.first.address + skipped * letter.size()));
    });
  }
  if (given == 0 && is_one_of(call.name, "front back")) {
    return as(letter, [&](const Characters& text) {
      return character_at(
          text,
          call.name == "front" || text.count == 0 ? 0 : static_cast<std::int64_t>(text.count) - 1,
          false);
    });
  }
  if (given == 1 && is_one_of(call.name, "at operator[]")) {
    const bool has_terminator = call.name != "at" && class_of(self) != "std::basic_string_view";
    return as(letter, [&](const Characters& text) {
      return character_at(text, evaluator.index(call.arguments[0]), has_terminator);
    });
  }
  const bool finds = is_one_of(call.name, "find rfind") && (given == 1 || given == 2);
  if (finds || (given == 1 && is_one_of(call.name, "starts_with ends_with contains")))
    return evaluator.typed(Type::builtin(finds ? "std::size_t" : "bool"),
                           [&] { return search(evaluator, self, call); });
  if (given <= 2 && call.name == "substr")
    return evaluator.typed(self.type(), [&] { return substring(evaluator, self, call.arguments); });
  return std::nullopt;
}

std::optional<Value> string_operator(Evaluator& evaluator, const std::string& sign,
                                     const Value& left, const Value& right) {
  if (sign == "+")
    return evaluator.temporary_text(
        required_text(evaluator, left) + required_text(evaluator, right), Value::Role::text);
  const std::optional<std::string> first =
      is_comparison(sign) ? text_in(evaluator, left) : std::nullopt;
  const std::optional<std::string> second = first ? text_in(evaluator, right) : std::nullopt;
  if (!first || !second) return std::nullopt;
  return evaluator.boolean(
      compare(sign, integer("int", first->compare(*second)), integer("int", 0)));
}

}  // namespace sonde::expr
