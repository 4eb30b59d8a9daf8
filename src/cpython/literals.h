// Numbers and text, spelt as repr() spells them.
#pragma once

#include <string>
#include <string_view>

namespace sonde::cpython {

// "2.0" for "2". "2.5", "1e+20", "inf" and "nan" stay as they are.
std::string with_point(const std::string& number);
std::string float_literal(double value);
std::string complex_literal(double real, double imaginary);

struct Quoted {
  std::string text;
  // False if a character's form depends on the interpreter's own Unicode tables.
  bool exact = true;
};

// With `ascii_only`, as bytes and Python 2's text are shown.
Quoted quote(std::u32string_view characters, bool ascii_only);

}  // namespace sonde::cpython
