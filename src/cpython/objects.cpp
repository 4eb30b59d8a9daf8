#include "cpython/objects.h"

#include <fmt/format.h>

#include <algorithm>

namespace sonde::cpython {
namespace {

constexpr std::size_t longest_string = 4096;

// `digits` are of 30 bits, the most significant first.
std::string decimal(const std::vector<std::uint32_t>& digits) {
  constexpr std::uint64_t billion = 1'000'000'000;
  std::vector<std::uint64_t> groups{0};
  for (std::uint64_t carry : digits) {
    for (std::uint64_t& group : groups) {
      carry += group << 30;
      group = carry % billion;
      carry /= billion;
    }
    for (; carry != 0; carry /= billion) groups.push_back(carry % billion);
  }
  std::string text = std::to_string(groups.back());
  for (std::size_t i = groups.size() - 1; i-- > 0;) text += fmt::format("{:09}", groups[i]);
  return text;
}

}  // namespace

const Type& Objects::type_at(Address type) {
  constexpr std::size_t most_bases = 256;
  if (const auto known = types_.find(type); known != types_.end()) return known->second;
  const Layout& at = layout();
  const Type metatype{.flags = get<std::uint64_t>(pointer(type, at.object.type), at.type.flags)};
  if (!metatype.is_metatype()) corrupt(type);
  Type read{.address = type,
            .name = c_string(pointer(type, at.type.name)),
            .flags = get<std::uint64_t>(type, at.type.flags)};
  if (const Address mro = pointer(type, at.type.mro); mro != 0) {
    const Items bases{mro + at.value.tuple_items, std::min(size_of(mro), most_bases)};
    for (std::size_t i = 0; i < bases.count; ++i) {
      // Python 2 lets a type derive from an old-style class, which is no type.
      const Address base = item(bases, i);
      const Type kind{.flags = get<std::uint64_t>(pointer(base, at.object.type), at.type.flags)};
      if (kind.is_metatype()) read.mro.push_back(base);
    }
  }
  if (read.mro.empty()) read.mro.push_back(type);
  return types_.emplace(type, std::move(read)).first->second;
}

const Type& Objects::type_of(Address object) {
  return type_at(pointer(object, layout().object.type));
}

const Type* Objects::builtin_base(Address object, std::string_view name) {
  for (const Address base : type_of(object).mro) {
    if (type_at(base).is(name)) return &type_at(base);
  }
  return nullptr;
}

Address Objects::field(Address object, int index) {
  return pointer(object, layout().value.payload + index * word_size);
}

std::optional<Items> Objects::items(Address object) {
  if (builtin_base(object, "tuple") != nullptr) {
    return Items{object + layout().value.tuple_items, size_of(object)};
  }
  if (builtin_base(object, "list") != nullptr) {
    return Items{pointer(object, layout().value.list_items), size_of(object)};
  }
  return std::nullopt;
}

Address Objects::item(const Items& items, std::size_t index) {
  if (index >= items.count) corrupt(items.first);
  return pointer(items.first + index * word_size);
}

Characters Objects::characters(Address text, std::size_t limit) {
  const TextLayout& at = layout().text;
  std::size_t width = build().character_size;
  Address data = 0;
  if (present(at.state)) {
    const std::uint32_t state = get<std::uint32_t>(text, at.state) >> at.kind_shift;
    const bool compact = (state & 8) != 0;
    const bool ascii = (state & 16) != 0;
    width = state & 7;
    if (width != 1 && width != 2 && width != 4) corrupt(text);
    if (compact) data = text + (ascii ? at.ascii_data : at.compact_data);
  }
  if (data == 0) data = pointer(text, at.data_pointer);

  Characters result{.length = count(text, at.length)};
  const std::string raw = bytes(data, std::min(result.length, limit) * width);
  result.start.resize(raw.size() / width);
  for (std::size_t i = 0; i < raw.size(); ++i) {
    result.start[i / width] |= char32_t{static_cast<std::uint8_t>(raw[i])} << (8 * (i % width));
  }
  return result;
}

std::string Objects::bytes_of(Address bytes_object, std::size_t limit) {
  return bytes(bytes_object + layout().value.bytes, std::min(size_of(bytes_object), limit));
}

std::string Objects::string(Address object) {
  if (!is_string(object)) corrupt(object);
  if (layout().python2_values) return bytes_of(object, longest_string);
  std::string text;
  for (const char32_t character : characters(object, longest_string).start) {
    const bool stands_for_byte = character >= 0xdc80 && character <= 0xdcff;
    if (stands_for_byte) {
      text += static_cast<char>(character & 0xff);
    } else {
      append_utf8(text, character);
    }
  }
  return text;
}

bool Objects::equals(Address object, std::string_view text) {
  // The length of bytes and of text lie at one offset. Most names differ in it.
  return is_string(object) && size_of(object) <= text.size() && string(object) == text;
}

std::optional<std::string> Objects::integer(Address object) {
  constexpr std::uint64_t most_digits = 100;
  const ValueLayout& at = layout().value;
  if (present(at.machine_int) && builtin_base(object, "int") != nullptr) {
    return std::to_string(get<std::int64_t>(object, at.machine_int));
  }
  const bool tagged = present(at.int_tag);
  const auto head = get<std::uint64_t>(object, tagged ? at.int_tag : layout().object.size);
  const bool negative = tagged ? (head & 3) == 2 : static_cast<std::int64_t>(head) < 0;
  const std::uint64_t untagged_count = negative ? -head : head;
  const std::uint64_t digit_count = tagged ? head >> 3 : untagged_count;
  if (digit_count > most_digits) return std::nullopt;
  std::vector<std::uint32_t> digits;
  for (std::size_t i = digit_count; i-- > 0;) {
    digits.push_back(get<std::uint32_t>(object + i * sizeof(std::uint32_t), at.int_digits));
  }
  return (negative ? "-" : "") + decimal(digits);
}

void append_utf8(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  const int trailing = 1 + int{character >= 0x800} + int{character >= 0x10000};
  text += static_cast<char>((0xff80 >> trailing) | (character >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | ((character >> (6 * i)) & 0x3f));
  }
}

}  // namespace sonde::cpython
