// C's arithmetic, as x86-64 does it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "values/object.h"

namespace sonde::expr {

using values::Object;
using values::Type;
using TypeKind = Type::Kind;
__extension__ using Bits = unsigned __int128;
__extension__ using SignedBits = __int128;

// An integer, an enumerator, a real or a pointer.
struct Number {
  Type type;
  Bits bits = 0;  // extended by the type's sign
  long double real = 0;
  unsigned width = 0;  // of the bit field that it was read from

  [[nodiscard]] bool is_real() const { return type.kind() == TypeKind::floating; }
  [[nodiscard]] bool is_pointer() const { return type.kind() == TypeKind::pointer; }
  [[nodiscard]] bool is_true() const { return is_real() ? real != 0 : bits != 0; }
  [[nodiscard]] Address address() const { return static_cast<Address>(bits); }
};

bool is_integer(const Type& type);
bool is_signed(const Type& type);
// Whether a Number can hold it.
bool is_scalar(const Type& type);

Number integer(const Type& type, Bits bits);
Number integer(std::string_view builtin, Bits bits);
Number number_literal(std::string_view text);
Number read_number(const Object& object);
std::string bytes_of(const Number& number);
// As an expression of the same type, for gdb. A pointer's type is left out.
std::string literal_for(const Number& number);

// In C++, an enumeration with no fixed type promotes by its values; in C, by its integer type.
Type promoted(const Type& type, unsigned width, bool in_cpp);
// The usual arithmetic conversions, of two promoted types.
Type common_type(const Type& first, const Type& second);
// Throws for a real that is outside an integer type's range.
Number converted(const Number& number, const Type& type);

// Both operands have one type, except in a shift. Signed overflow wraps, as the processor has it.
// Throws where the processor would fault, or compilers differ.
Number calculate(std::string_view sign, const Number& left, const Number& right);
bool compare(std::string_view sign, const Number& left, const Number& right);
bool is_comparison(std::string_view sign);

}  // namespace sonde::expr
