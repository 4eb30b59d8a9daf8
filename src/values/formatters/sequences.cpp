// The containers that can be indexed, in libstdc++ and libc++.
#include <algorithm>
#include <array>

#include "values/formatter.h"

namespace sonde::values {
namespace {

Contents indexed(std::size_t count, const std::function<Object(std::size_t)>& element) {
  expect_sane(count < (std::size_t{1} << 44U));
  if (count > 0) {
    const Object last = element(count - 1);
    expect_sane(last.memory().try_read<char>(last.address).has_value());
  }
  return {.form = Contents::Form::sequence,
          .count = count,
          .elements = [element](std::size_t start, std::size_t wanted) {
            std::vector<Element> elements;
            for (std::size_t i = start; i < start + wanted; ++i) elements.push_back({element(i)});
            return elements;
          }};
}

Contents vector_of_bits(const Object& object, const Object& begin) {
  std::size_t count = begin.word(1);
  if (object.search("_M_start")) {
    count = (begin.word(2) - begin.word(0)) * 8 + static_cast<std::uint32_t>(begin.word(3));
  }
  const Object first = object.at(begin.word(0), object.type.argument(0));
  return indexed(count, [first](std::size_t i) {
    return Object{first.scene, first.type, first.address + i / 8, static_cast<unsigned>(i % 8), 1};
  });
}

Contents vector(const Object& object) {
  const Object begin = object.inner({"_M_start", "__begin_"});
  const Type type = object.type.argument(0);
  if (type.kind() == Type::Kind::boolean) return vector_of_bits(object, begin);
  const Address start = begin.word(0);
  const std::size_t size = std::max<std::size_t>(type.size(), 1);
  expect_sane(start < (Address{1} << 56U) && start <= begin.word(1) &&
              begin.word(1) <= begin.word(2));
  expect_sane((begin.word(1) - start) % size == 0 && (start != 0 || begin.word(2) == 0));
  return contiguous(object.at(start, type), (begin.word(1) - start) / size);
}

Contents array(const Object& object) {
  return contiguous(object.at(object.address, object.type.argument(0)),
                    object.type.number_argument(1));
}

// A pointer, and a length that is a member or else a template argument.
Contents view(const Object& object) {
  const Object data =
      object.inner({"_M_ptr", "_M_array", "_M_data", "__data", "__data_", "__begin_", "Data"});
  const auto length = object.search(
      [](const Member& member) { return member.type.kind() == Type::Kind::unsigned_integer; });
  return contiguous(object.at(data.number(), object.type.argument(0)),
                    length ? length->number() : object.type.number_argument(1));
}

Contents deque(const Object& object) {
  const Type type = object.type.argument(0);
  const std::size_t size = std::max<std::size_t>(type.size(), 1);
  std::size_t per_block = size < 256 ? 4096 / size : 16;
  Address blocks = 0;
  std::size_t skipped = 0;
  std::size_t count = 0;
  if (const std::optional<Object> start = object.search("_M_start")) {
    // An iterator is its element, its block's two ends, and that block's place in the map.
    const Object finish = object.inner({"_M_finish"});
    per_block = std::max<std::size_t>(512 / size, 1);
    expect_sane(start->word(2) - start->word(1) == per_block * size);
    blocks = start->word(3);
    skipped = (start->word(0) - start->word(1)) / size;
    count = (finish.word(3) - blocks) / 8 * per_block + (finish.word(0) - finish.word(1)) / size -
            skipped;
  } else {
    blocks = object.inner({"__map_"}).word(1);
    skipped = object.inner({"__start_"}).word(0);
    count = object.inner({"__start_"}).word(1);
  }
  const auto element = [=](std::size_t i) {
    const auto block = object.memory().read<Address>(blocks + (skipped + i) / per_block * 8);
    return object.at(block + (skipped + i) % per_block * size, type);
  };
  Contents contents = indexed(count, element);
  if (object.memory().try_read<Address>(blocks + (skipped + count) / per_block * 8))
    contents.end = element(count).address;
  return contents;
}

Contents adaptor(const Object& object) {
  return contents_of(object.inner({"c"}));
}

Contents bitset(const Object& object) {
  constexpr std::size_t most_bits = 1024;
  const auto count = static_cast<std::size_t>(object.type.number_argument(0));
  std::string text = count > most_bits ? "..." : "0b";
  for (std::size_t i = std::min(count, most_bits); i-- > 0;) {
    text += ((object.word(i / 64) >> (i % 64)) & 1U) != 0 ? '1' : '0';
  }
  return {.text = text};
}

constexpr std::array sequences_table = {
    Formatter{"std::vector", vector},
    Formatter{"std::array", array},
    Formatter{"std::span std::initializer_list std::valarray c10::ArrayRef", view},
    Formatter{"std::deque", deque},
    Formatter{"std::stack std::queue std::priority_queue", adaptor},
    Formatter{"std::bitset", bitset},
};

}  // namespace

std::span<const Formatter> sequence_formatters() {
  return sequences_table;
}

}  // namespace sonde::values
