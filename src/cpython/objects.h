// The plain contents of Python objects.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cpython/reader.h"

namespace sonde::cpython {

struct Type {
  Address address = 0;
  std::string name;  // tp_name: "int", "numpy.ndarray", "Point"
  std::uint64_t flags = 0;
  std::vector<Address> mro;  // itself first

  [[nodiscard]] bool on_heap() const { return (flags & (1U << 9)) != 0; }
  [[nodiscard]] bool is_metatype() const { return (flags & (1U << 31)) != 0; }
  // By name, not by exported symbol: a program that embeds Python may hold its own copy of a type.
  [[nodiscard]] bool is(std::string_view builtin) const { return !on_heap() && name == builtin; }
  [[nodiscard]] std::string short_name() const { return name.substr(name.rfind('.') + 1); }
};

// An array of object pointers, inside a list or a tuple.
struct Items {
  Address first = 0;
  std::size_t count = 0;
};

struct Characters {
  std::u32string start;
  std::size_t length = 0;  // of the whole text
};

class Objects : public Reader {
 public:
  using Reader::Reader;

  const Type& type_at(Address type);
  const Type& type_of(Address object);
  // The built-in type `name`, if the object's type is that or derives from it.
  const Type* builtin_base(Address object, std::string_view name);

  // The object that is the field `index` words after the header.
  Address field(Address object, int index);
  // Of a list or a tuple; otherwise nothing.
  std::optional<Items> items(Address object);
  Address item(const Items& items, std::size_t index);

  Characters characters(Address text, std::size_t limit);
  std::size_t size_of(Address object) { return count(object, layout().object.size); }
  std::string bytes_of(Address bytes_object, std::size_t limit);
  // A `str`, as UTF-8. The bytes that Python could not decode in a file's name come back as such.
  std::string string(Address object);
  bool is_string(Address object) { return builtin_base(object, "str") != nullptr; }
  bool equals(Address object, std::string_view text);
  // In decimal. Nothing for a number too long to show.
  std::optional<std::string> integer(Address object);

  // As `Interpreter::summarize_array`. It may be unset.
  std::function<std::string(Address)> summarize_array;

 private:
  std::map<Address, Type> types_;
};

void append_utf8(std::string& text, char32_t character);

inline bool is_dunder(std::string_view name) {
  return name.size() > 4 && name.starts_with("__") && name.ends_with("__");
}

}  // namespace sonde::cpython
