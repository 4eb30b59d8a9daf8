#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cpython/objects.h"
#include "values/formatter.h"

namespace sonde::values {
namespace {

constexpr std::size_t longest_string = 1000;

std::string as_utf8(const std::string& bytes, std::size_t width) {
  if (width == 1) return bytes;
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += width) {
    char32_t letter = 0;
    bytes.copy(reinterpret_cast<char*>(&letter), width, i);
    const bool ends_pair = width == 2 && letter >= 0xdc00 && letter < 0xe000 && i > 0;
    if (ends_pair) {
      char32_t first = 0;
      bytes.copy(reinterpret_cast<char*>(&first), width, i - width);
      letter = 0x10000 + ((first & 0x3ffU) << 10U) + (letter & 0x3ffU);
    }
    if (letter < 0xd800 || letter >= 0xdc00)
      cpython::append_utf8(text, std::min(letter, U'\U0010ffff'));
  }
  return text;
}

Contents text_at(const Object& object, Address start, std::size_t length) {
  const std::size_t width = character_type(object.type).size();
  expect_sane(length < (std::size_t{1} << 40U));
  expect_sane(length == 0 || object.memory().try_read<char>(start + length * width - 1));
  return {.text = quoted_text(object.memory(), start, length, width),
          .length = length,
          .first = object.at(start, character_type(object.type))};
}

Contents string(const Object& object) {
  const std::string name = object.type.plain().name();
  const std::size_t width = character_type(object.type).size();
  if (name.starts_with("std::basic_string")) {  // libstdc++ with _GLIBCXX_USE_CXX11_ABI=0
    return text_at(object, object.word(0), object.memory().read<std::size_t>(object.word(0) - 24));
  }
  if (name.starts_with("std::__cxx11")) {
    const Object own = object.search("_M_p").value_or(object);
    const std::size_t capacity = own.word(0) == own.address + 16 ? 15 / width : own.word(2);
    expect_sane(own.word(0) != 0 && own.word(1) <= capacity);
    return text_at(object, own.word(0), own.word(1));
  }
  if ((object.word(0) & 1U) != 0) return text_at(object, object.word(2), object.word(1));
  const std::size_t length = (object.word(0) & 0xffU) >> 1U;
  expect_sane(length * width < 23);
  return text_at(object, object.address + width, length);
}

Contents string_view(const Object& object) {
  const bool is_libcxx = object.type.plain().name().starts_with("std::__1");
  return text_at(object, object.word(is_libcxx ? 0 : 1), object.word(is_libcxx ? 1 : 0));
}

Contents path(const Object& object) {
  return contents_of(object.inner({"_M_pathname", "__pn_"}));
}

constexpr std::array strings_table = {
    Formatter{"std::basic_string", string},
    Formatter{"std::basic_string_view", string_view},
    Formatter{"std::filesystem::path std::__fs::filesystem::path", path},
};

}  // namespace

// From the name, since a string's class may be only declared.
Type character_type(const Type& string) {
  const std::string name = string.plain().name();
  const std::size_t start = name.find('<') + 1;
  const Type character = Type::builtin(name.substr(start, name.find_first_of(",>", start) - start));
  return character.size() > 0 ? character : Type::builtin("char");
}

std::string quoted_text(const Memory& memory, Address start, std::size_t length,
                        std::size_t width) {
  const std::string bytes = memory.read_bytes(start, std::min(length, longest_string) * width);
  std::string text;
  for (const char letter : as_utf8(bytes, width)) {
    const std::size_t special = std::string_view("\"\\\n\t\r").find(letter);
    if (special != std::string_view::npos) text += '\\';
    text += special != std::string_view::npos ? "\"\\ntr"[special] : letter;
  }
  text = '"' + printable(text) + '"';
  return length > longest_string ? fmt::format("size={} {}...", length, text) : text;
}

std::span<const Formatter> string_formatters() {
  return strings_table;
}

}  // namespace sonde::values
