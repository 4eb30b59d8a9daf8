#include "values/scalars.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "values/formatter.h"

namespace sonde::values {
namespace {

using Kind = Type::Kind;

constexpr std::size_t longest_c_string = 4096;

std::string c_string(const Memory& memory, Address start, std::size_t limit) {
  return quoted_text(memory, start, memory.read_c_string(start, limit).size(), 1);
}

std::string pointer_text(const Object& pointer) {
  const Address target = pointer.number();
  const std::string text = fmt::format("{:#x}", target);
  const bool is_text =
      pointer.type.target().kind() == Kind::character && pointer.memory().try_read<char>(target);
  return is_text ? text + " " + c_string(pointer.memory(), target, longest_c_string) : text;
}

std::string float_text(const Object& object, std::size_t size, Address address) {
  const Memory& memory = object.memory();
  if (size == 2) return number_text(element_type("float16"), memory.read_bytes(address, 2));
  if (size == 4) return fmt::format("{}", memory.read<float>(address));
  if (size == 8) return fmt::format("{}", memory.read<double>(address));
  if (!object.type.plain().name().ends_with("long double")) return "<a 128-bit float>";
  return fmt::format("{}", memory.read<long double>(address));
}

std::string integer_text(const Object& object) {
  if (object.type.size() > 8 && object.bit_count == 0) {
    __extension__ using Widest = unsigned __int128;
    const auto bits = object.memory().read<Widest>(object.address);
    const bool is_negative = object.type.kind() == Kind::signed_integer && bits >> 127U != 0;
    return fmt::format("{}{}", is_negative ? "-" : "", is_negative ? -bits : bits);
  }
  if (object.type.kind() == Kind::unsigned_integer ||
      object.type.target().kind() == Kind::unsigned_integer)
    return std::to_string(object.number());
  return std::to_string(static_cast<std::int64_t>(object.number()));
}

}  // namespace

std::string scalar_text(const Object& object) {
  const Type& type = object.type;
  switch (type.kind()) {
    case Kind::boolean:
      if (object.number() > 1) return integer_text(object);
      return object.number() != 0 ? "true" : "false";
    case Kind::character: {
      const std::string text = quoted_text(object.memory(), object.address, 1, 1);
      return fmt::format("{} '{}'", integer_text(object), text.substr(1, text.size() - 2));
    }
    case Kind::enumeration: {
      const std::string name = type.enumerator(object.number());
      return name.empty() ? integer_text(object) : name;
    }
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return integer_text(object);
    case Kind::floating:
      return float_text(object, type.size(), object.address);
    case Kind::complex:
      return fmt::format("{} + {}i", float_text(object, type.size() / 2, object.address),
                         float_text(object, type.size() / 2, object.address + type.size() / 2));
    case Kind::pointer:
      return pointer_text(object);
    case Kind::array:
      return c_string(object.memory(), object.address, std::min(type.length(), longest_c_string));
    default:
      return "<can't be read>";
  }
}

std::optional<ElementType> element_type_of(const Type& type) {
  static const std::map<std::string_view, std::string_view> classes = {
      {"__half", "float16"},
      {"__nv_bfloat16", "bfloat16"},
      {"__hip_bfloat16", "bfloat16"},
      {"hip_bfloat16", "bfloat16"},
      {"c10::Half", "float16"},
      {"c10::BFloat16", "bfloat16"},
      {"Eigen::half", "float16"},
      {"Eigen::bfloat16", "bfloat16"},
      {"__nv_fp8_e5m2", "float8_e5m2"},
      {"__nv_fp8_e4m3", "float8_e4m3fn"},
      {"__bf16", "bfloat16"}};
  const std::string name = type.template_name();
  if (const auto known = classes.find(name); known != classes.end()) {
    return element_type(known->second);
  }
  const bool is_complex =
      name == "std::complex" || name == "c10::complex" || name == "thrust::complex";
  static const std::map<Kind, std::string> stems = {
      {Kind::character, "int"},  {Kind::signed_integer, "int"}, {Kind::unsigned_integer, "uint"},
      {Kind::floating, "float"}, {Kind::complex, "complex"},    {Kind::boolean, "bool"}};
  const auto stem = stems.find(is_complex ? Kind::complex : type.kind());
  if (stem == stems.end()) return std::nullopt;
  // A __float128 is as large as a long double, and laid out in another way.
  if (type.size() > 8 && contains(type.plain().name(), "loat128")) return std::nullopt;
  const ElementType element = element_type(
      stem->second + (stem->first == Kind::boolean ? "" : std::to_string(type.size() * 8)));
  return element.is_number() ? std::optional(element) : std::nullopt;
}

std::optional<Array> vector_of(const Object& first, std::size_t count) {
  const std::optional<ElementType> element = element_type_of(first.type);
  if (!element) return std::nullopt;
  return dense_array(*element, {static_cast<std::int64_t>(count)}, first.address);
}

}  // namespace sonde::values
