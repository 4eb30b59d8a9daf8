// A formatter says what an object of some library's type holds. A new one is a function and a row
// in its family's file, under formatters/.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "values/arrays/array.h"
#include "values/object.h"

namespace sonde::values {

struct Element {
  Object value;
  std::optional<Object> key;
  std::string name;  // of a member
};

struct Contents {
  enum class Form {
    text,
    sequence,  // of `count` elements; in a mapping, each has a key
    record,    // of `count` named elements
    holder,    // `text`, then its one element, if `count` is 1
    array,
    python,
  };
  Form form = Form::text;
  std::string text;
  std::size_t count = 0;
  // `start + count` never exceeds the count above.
  std::function<std::vector<Element>(std::size_t start, std::size_t count)> elements;
  std::optional<std::size_t> length;  // of a string
  std::optional<Object> pointee;      // the first of an unknown number
  std::optional<Object> first;        // a string's first character
  // What stands for the iterator past the end: where one more element would be, or 0.
  std::optional<Address> end;
  std::optional<Array> array;
  Address python = 0;
};

struct Formatter {
  std::string_view templates;  // with spaces between: "std::map std::multimap"
  Contents (*read)(const Object& object);
};

std::span<const Formatter> string_formatters();
std::span<const Formatter> sequence_formatters();
std::span<const Formatter> linked_formatters();
std::span<const Formatter> holder_formatters();
std::span<const Formatter> torch_formatters();
std::span<const Formatter> cupy_formatters();
std::span<const Formatter> eigen_formatters();
std::span<const Formatter> fragment_formatters();
std::span<const Formatter> python_formatters();

// Whether a formatter has a say in how the type looks, if only through a member.
bool is_formatted(const Type& type);
// By its formatter, or else by its members.
Contents contents_of(const Object& object);
// The same, whatever formatters the user has loaded.
Contents library_contents(const Object& object);

// The address that a smart pointer holds.
Address smart_pointers_target(const Object& owner);
// Of a std::shared_ptr or a std::weak_ptr.
std::int64_t owner_count(const Object& owner);
// Of a string or a string view.
Type character_type(const Type& string);

// For formatters.
Contents contiguous(const Object& first, std::size_t count);
Contents holding(const Object& held, std::string prefix = {});
Contents with_elements(Contents::Form form, std::vector<Element> elements);
// In double quotes, escaped and bounded. A character is `width` bytes.
std::string quoted_text(const Memory& memory, Address start, std::size_t length, std::size_t width);

}  // namespace sonde::values
