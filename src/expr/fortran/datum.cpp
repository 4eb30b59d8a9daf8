#include "expr/fortran/datum.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "expr/tokens.h"
#include "values/dies.h"

namespace sonde::expr::fortran {
namespace {

constexpr std::int64_t most_elements = 2'000'000;
constexpr std::size_t longest_read = std::size_t{64} << 20U;

double real_in(std::string_view bytes) {
  float single = 0;
  double wide = 0;
  const bool is_single = bytes.size() == sizeof single;
  bytes.copy(is_single ? reinterpret_cast<char*>(&single) : reinterpret_cast<char*>(&wide),
             sizeof wide);
  return is_single ? single : wide;
}

std::string real_bytes(double value, std::size_t size) {
  const auto single = static_cast<float>(value);
  return {size == sizeof single ? reinterpret_cast<const char*>(&single)
                                : reinterpret_cast<const char*>(&value),
          size};
}

Scalar scalar_in(std::string_view bytes, Category category) {
  if (category == Category::character) return {.text = std::string(bytes)};
  if (category == Category::real) return {.number = real_in(bytes)};
  if (category == Category::complex)
    return {.number = {real_in(bytes.substr(0, bytes.size() / 2)),
                       real_in(bytes.substr(bytes.size() / 2))}};
  std::uint64_t bits = 0;
  bytes.copy(reinterpret_cast<char*>(&bits), sizeof bits);
  const std::size_t unused = 64 - 8 * bytes.size();
  const std::int64_t whole = static_cast<std::int64_t>(bits << unused) >> unused;
  return {whole, static_cast<double>(whole)};
}

}  // namespace

std::int64_t Datum::count() const {
  std::int64_t product = 1;
  for (const Axis& axis : axes) {
    if (__builtin_mul_overflow(product, axis.extent, &product)) return INT64_MAX;
  }
  return product;
}

std::string Datum::type_name() const {
  switch (category) {
    case Category::integer:
      return fmt::format("integer({})", size);
    case Category::real:
      return fmt::format("real({})", size);
    case Category::complex:
      return fmt::format("complex({})", size / 2);
    case Category::logical:
      return fmt::format("logical({})", size);
    case Category::character:
      return fmt::format("character({})", size);
    case Category::derived:
      return fmt::format("type({})", values::name_of(record));
    default:
      return std::string(values::name_of(record));
  }
}

std::string Datum::bounds_text() const {
  std::vector<std::string> parts;
  parts.reserve(axes.size());
  for (const Axis& axis : axes)
    parts.push_back(!lack.empty()  ? ":"
                    : axis.is_open ? fmt::format("{}:*", axis.lower)
                                   : fmt::format("{}:{}", axis.lower, axis.upper()));
  return parts.empty() ? "" : fmt::format("({})", fmt::join(parts, ", "));
}

void require_value(const Datum& datum, const std::string& name) {
  if (!datum.lack.empty()) fail(fmt::format("{} is {}", name, datum.lack));
  if (std::ranges::any_of(datum.axes, &Axis::is_open)) {
    std::string section;
    for (std::size_t i = 1; i < datum.axes.size(); ++i) section += ":, ";
    fail(fmt::format("the size of {} is unknown", name),
         fmt::format("Give its last bound, as in {}({}:10).", name, section));
  }
}

std::vector<Address> element_addresses(const Datum& datum) {
  if (datum.count() > most_elements) {
    fail(fmt::format("an expression can work on {} elements at most", most_elements),
         "`stats` takes an array of any size.");
  }
  std::vector<Address> addresses;
  for (std::int64_t i = 0, count = datum.count(); i < count; ++i) {
    Address address = datum.address;
    std::int64_t rest = i;
    for (const Axis& axis : datum.axes) {
      address += static_cast<Address>(rest % axis.extent) * static_cast<Address>(axis.stride);
      rest /= axis.extent;
    }
    addresses.push_back(address);
  }
  return addresses;
}

std::vector<Scalar> read_elements(const Memory& memory, const Datum& datum) {
  if (datum.category >= Category::derived)
    fail(fmt::format("Sonde can't calculate with a {}", datum.type_name()));
  const std::vector<Address> addresses = element_addresses(datum);
  std::vector<Scalar> elements;
  if (addresses.empty()) return elements;
  if (datum.size > longest_read / addresses.size())
    fail("the value is too large to calculate with");
  const auto [first, last] = std::ranges::minmax(addresses);
  const std::string all =
      last - first < longest_read ? memory.read_bytes(first, last - first + datum.size) : "";
  elements.reserve(addresses.size());
  for (const Address address : addresses)
    elements.push_back(scalar_in(all.empty() ? memory.read_bytes(address, datum.size)
                                             : all.substr(address - first, datum.size),
                                 datum.category));
  return elements;
}

std::string bytes_as(const Datum& type, const Scalar& value, Category from) {
  if (from != type.category && (!type.is_number() || from > Category::complex))
    fail(fmt::format("the value doesn't convert to {}", type.type_name()));
  const std::complex<double> number =
      from == Category::integer ? static_cast<double>(value.whole) : value.number;
  if (type.category == Category::real) return real_bytes(number.real(), type.size);
  if (type.category == Category::complex)
    return real_bytes(number.real(), type.size / 2) + real_bytes(number.imag(), type.size / 2);
  if (type.category == Category::character) {
    std::string text = value.text;
    text.resize(type.size, ' ');
    return text;
  }
  const bool is_whole = from == Category::integer || from == Category::logical;
  if (!is_whole && !(std::abs(number.real()) < std::ldexp(1, 8 * static_cast<int>(type.size) - 1)))
    fail(fmt::format("{} doesn't fit in {}", number.real(), type.type_name()));
  const std::int64_t whole = is_whole ? value.whole : static_cast<std::int64_t>(number.real());
  return {reinterpret_cast<const char*>(&whole), type.size};
}

Datum temporary_like(Temporaries& temporaries, Datum like, const std::vector<Scalar>& elements,
                     Category from) {
  std::string bytes;
  for (const Scalar& element : elements) bytes += bytes_as(like, element, from);
  auto stride = static_cast<std::int64_t>(like.size);
  for (Axis& axis : like.axes) {
    axis = {1, axis.extent, stride};
    stride *= axis.extent;
  }
  return {like.category, like.size, temporaries.add(bytes), like.axes};
}

}  // namespace sonde::expr::fortran
