// Fortran's values. Each is a scalar or an array, in the program's memory or among the temporaries.
#pragma once

#include <elfutils/libdw.h>

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "expr/value.h"

namespace sonde::expr::fortran {

// The numbers are in the order in which they convert.
enum class Category : std::uint8_t { integer, real, complex, logical, character, derived, other };

struct Axis {
  std::int64_t lower = 1;
  std::int64_t extent = 0;
  std::int64_t stride = 0;  // in bytes
  bool is_open = false;     // its end is unknown, as in `a(*)`

  [[nodiscard]] std::int64_t upper() const { return lower + extent - 1; }
};

struct Datum {
  Category category = Category::other;
  std::size_t size = 0;  // of one element
  Address address = 0;   // of the first
  std::vector<Axis> axes;
  Dwarf_Die record{};  // of a derived type
  std::string lack;    // why it has no value, such as "not allocated"
  bool is_variable = false;
  bool is_pointer = false;  // it is what a scalar pointer leads to

  [[nodiscard]] bool is_number() const { return category <= Category::complex; }
  [[nodiscard]] std::int64_t count() const;
  // "real(8)", "character(5)" or "type(point)".
  [[nodiscard]] std::string type_name() const;
  // "(0:2, 1:*)"; empty for a scalar.
  [[nodiscard]] std::string bounds_text() const;
};

// One element. An integer or a logical is in `whole`.
struct Scalar {
  std::int64_t whole = 0;
  std::complex<double> number;
  std::string text;
};

// Throws unless it has a value, and all its bounds are known. `name` is for the message.
void require_value(const Datum& datum, const std::string& name);
// In array element order.
std::vector<Address> element_addresses(const Datum& datum);
std::vector<Scalar> read_elements(const Memory& memory, const Datum& datum);
// Converts as an assignment to `type` does.
std::string bytes_as(const Datum& type, const Scalar& value, Category from);
// A temporary of the type and the extents of `like`.
Datum temporary_like(Temporaries& temporaries, Datum like, const std::vector<Scalar>& elements,
                     Category from);

}  // namespace sonde::expr::fortran
