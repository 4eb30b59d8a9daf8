// Values as they are shown: a bounded line of text, and children that are read when asked for.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "values/arrays/array.h"
#include "values/object.h"

namespace sonde::values {

struct Shown {
  std::string name;
  std::string text;
  std::string type;
  std::string expression;  // what evaluates to it, if anything does
  std::size_t child_count = 0;
  bool indexed = false;
  std::function<std::vector<Shown>(std::size_t start, std::size_t count)> children;
  std::optional<Address> address;  // where a pointer points
  std::optional<Array> array;      // if it can be taken as an array of numbers
  std::optional<Object> object;
};

// None of these throws for what the program's memory holds.
std::string text_of(const Object& object);
Shown show(const Object& object, const std::string& expression);
// A pointer whose own address is unknown.
Shown show_pointer(const Object& target, const std::string& expression);
Shown show(const Scene& scene, const Array& array, const std::string& expression);

}  // namespace sonde::values
