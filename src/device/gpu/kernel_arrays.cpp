#include "device/gpu/kernel_arrays.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/brackets.h"
#include "base/error.h"
#include "base/text.h"
#include "target/names.h"
#include "values/arrays/slice.h"

namespace sonde {
namespace {

// As `ptype` names them, which has looked through typedefs.
constexpr auto kernel_elements = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"float", "float32"},
    {"double", "float64"},
    {"bool", "bool"},
    {"char", "int8"},
    {"signed char", "int8"},
    {"unsigned char", "uint8"},
    {"short", "int16"},
    {"unsigned short", "uint16"},
    {"int", "int32"},
    {"unsigned int", "uint32"},
    {"long", "int64"},
    {"long long", "int64"},
    {"unsigned long", "uint64"},
    {"unsigned long long", "uint64"},
    {"__half", "float16"},
    {"_Float16", "float16"},
    {"Half", "float16"},
    {"__nv_bfloat16", "bfloat16"},
    {"__hip_bfloat16", "bfloat16"},
    {"hip_bfloat16", "bfloat16"},
    {"BFloat16", "bfloat16"},
    {"__nv_fp8_e4m3", "float8_e4m3fn"},
    {"Float8_e4m3fn", "float8_e4m3fn"},
    {"__nv_fp8_e5m2", "float8_e5m2"},
    {"Float8_e5m2", "float8_e5m2"},
});

std::optional<values::ElementType> element_called(std::string_view type) {
  std::string name;
  for (const std::string_view word : split(type.substr(0, type.find('{')), ' ')) {
    if (word.empty() || word.starts_with('@') || word == "const" || word == "volatile" ||
        word == "struct" || word == "class") {
      continue;
    }
    name.append(name.empty() ? "" : " ").append(unqualified_name(word));
  }
  for (const auto& [in_c, in_numpy] : kernel_elements) {
    if (name == in_c) return values::element_type(in_numpy);
  }
  return std::nullopt;
}

std::string_view member_in(std::string_view text, std::string_view lead, std::string_view ends) {
  const std::size_t at = text.find(lead);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + lead.size());
  return text.substr(0, text.find_first_of(ends));
}

// Empty unless each is one.
std::vector<std::int64_t> numbers_in(std::string_view list) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view each : split(list, ',')) {
    const std::optional<std::int64_t> number = parse_integer(trim(each));
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

// Where the group that ends the text opens.
std::size_t start_of_last_group(std::string_view text) {
  for (std::size_t at = 0; (at = text.find_first_of("([", at)) != std::string_view::npos;) {
    const std::size_t end = end_of_group(text, at);
    if (end == text.size()) return at;
    at = end;
  }
  return std::string_view::npos;
}

}  // namespace

bool is_packed_accessor(std::string_view type) {
  return contains(type.substr(0, type.find('<')), "PackedTensorAccessor") && !type.ends_with('*');
}

KernelArray::KernelArray(VendorGdb& device, std::string device_name,
                         std::function<std::string()> select)
    : device_(device),
      device_name_(std::move(device_name)),
      select_(std::move(select)),
      memory_([this](Address offset, std::size_t size) { return read(offset, size); }),
      scene_{memory_, [] { return nullptr; }, [] { return nullptr; }} {}

std::string KernelArray::read(Address offset, std::size_t size) {
  if (first_.empty()) return device_.read_global(offset, size);
  const auto index = static_cast<std::int64_t>(offset) / static_cast<std::int64_t>(element_size_);
  return device_.bytes_of(
      fmt::format("({})[{}]@{}", first_, index, (size + element_size_ - 1) / element_size_),
      select_());
}

// Empty if gdb can't tell.
std::string KernelArray::type_of(const std::string& expression) {
  constexpr std::string_view lead = "type = ";
  const std::string said =
      device_.client().run(gdb::console_command("ptype " + expression, select_())).console;
  return said.starts_with(lead) ? std::string(trim(said.substr(lead.size()))) : std::string();
}

std::string KernelArray::text_of(const std::string& expression) {
  const gdb::Answer answer = device_.client().run(
      fmt::format("-data-evaluate-expression {} {}", select_(), gdb::mi_quote(" " + expression)));
  return answer.checked().fields["value"].text;
}

std::int64_t KernelArray::number_of(std::string_view expression) {
  if (const auto literal = parse_integer(trim(expression))) return *literal;
  const std::string text = text_of(fmt::format("(long)({})", expression));
  if (const auto number = parse_integer(text)) return *number;
  throw Error(ErrorCode::evaluation, fmt::format("{} is {}, not a number", expression, text));
}

std::optional<values::Array> KernelArray::shaped(const std::string& first,
                                                 std::vector<std::int64_t> shape) {
  const auto element = element_called(type_of(fmt::format("({})[0]", first)));
  if (!element) return std::nullopt;
  for (const std::int64_t size : shape) {
    if (size < 0) throw Error(ErrorCode::evaluation, fmt::format("the size {} is negative", size));
  }
  first_ = first;
  element_size_ = element->size;
  values::Array array = values::dense_array(*element, std::move(shape), 0);
  array.device = device_name_;
  return array;
}

// From its text, since cuda-gdb forgets the address space of a member that is an array.
std::optional<values::Array> KernelArray::accessor(const std::string& object) {
  const std::string text = text_of(object);
  const std::optional<Address> data = parse_hex(member_in(text, "data_ = ", " ,}"));
  const std::vector<std::int64_t> sizes = numbers_in(member_in(text, "sizes_ = {", "}"));
  const std::vector<std::int64_t> strides = numbers_in(member_in(text, "strides_ = {", "}"));
  if (!data || sizes.empty() || sizes.size() != strides.size()) return std::nullopt;
  std::optional<values::Array> array = shaped(fmt::format("({}).data_", object), sizes);
  if (!array) return std::nullopt;
  first_.clear();
  array->data = *data;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    array->strides[axis] = strides[axis] * static_cast<std::int64_t>(element_size_);
  }
  return array;
}

std::optional<values::Array> KernelArray::whole(const std::string& object) {
  const std::string type = type_of(object);
  std::vector<std::int64_t> shape;
  if (is_packed_accessor(type)) return accessor(object);
  std::string first = object;
  for (std::string_view rest = type; rest.ends_with(']');) {
    const std::size_t open = rest.rfind('[');
    const auto size = parse_integer(rest.substr(open + 1, rest.size() - open - 2));
    if (!size) return std::nullopt;
    if (!shape.empty()) first = fmt::format("({})[0]", first);
    shape.insert(shape.begin(), *size);
    rest = rest.substr(0, open);
  }
  return shape.empty() ? std::nullopt : shaped(first, shape);
}

std::optional<values::Array> KernelArray::find(std::string_view expression) {
  expression = trim(expression);
  const std::size_t open = start_of_last_group(expression);
  if (open == std::string_view::npos || open == 0) return whole(std::string(expression));
  const std::string_view before = expression.substr(0, open);
  const std::string_view inside = expression.substr(open + 1, expression.size() - open - 2);
  if (expression.ends_with(']')) {
    const std::optional<values::Array> outer = find(before);
    if (!outer) return whole(std::string(expression));
    return values::slice(*outer, inside, [this](std::string_view each) { return number_of(each); });
  }
  if (!before.ends_with('@')) return whole(std::string(expression));
  std::vector<std::int64_t> shape;
  for (const std::string_view size : split_outside_brackets(inside, ',')) {
    if (!trim(size).empty()) shape.push_back(number_of(size));
  }
  return shaped(std::string(before.substr(0, before.size() - 1)), shape);
}

}  // namespace sonde
