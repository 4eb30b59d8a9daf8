#include "cpython/line_table.h"

namespace sonde::cpython {
namespace {

class Bytes {
 public:
  explicit Bytes(std::string_view table) : rest_(table) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  int next() {
    if (rest_.empty()) return 0;
    const auto byte = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return byte;
  }

  int next_signed() {
    const int byte = next();
    return byte < 128 ? byte : byte - 256;
  }

  // Six bits a byte, lowest first, with the sign in the lowest bit of all.
  std::int64_t next_signed_varint() {
    std::int64_t value = 0;
    for (int shift = 0; shift < 36; shift += 6) {
      const int byte = next();
      value |= std::int64_t{byte & 63} << shift;
      if ((byte & 64) == 0) break;
    }
    return (value & 1) != 0 ? -(value >> 1) : value >> 1;
  }

  // Only the first byte of a location has its top bit set.
  void skip_to_location() {
    while (!empty() && (rest_.front() & 128) == 0) rest_.remove_prefix(1);
  }

 private:
  std::string_view rest_;
};

std::int64_t sum_of_steps(Bytes table, std::int64_t offset, bool is_signed) {
  std::int64_t lines = 0;
  for (std::int64_t start = 0; !table.empty();) {
    start += table.next();
    if (start > offset) break;
    lines += is_signed ? table.next_signed() : table.next();
  }
  return lines;
}

std::int64_t sum_of_ranges(Bytes table, std::int64_t offset) {
  constexpr int no_line = -128;
  std::int64_t lines = 0;
  for (std::int64_t end = 0; end <= offset && !table.empty();) {
    end += table.next();
    const int step = table.next_signed();
    if (step != no_line) lines += step;
  }
  return lines;
}

std::int64_t sum_of_locations(Bytes table, std::int64_t offset) {
  constexpr int same_line = 10;  // the next two codes step by one and by two
  constexpr int no_columns = 13;
  constexpr int long_form = 14;
  constexpr std::int64_t instruction_size = 2;
  std::int64_t lines = 0;
  for (std::int64_t end = 0; end <= offset && !table.empty(); table.skip_to_location()) {
    const int head = table.next();
    const int code = (head >> 3) & 15;
    end += instruction_size * ((head & 7) + 1);
    if (code == no_columns || code == long_form) {
      lines += table.next_signed_varint();
    } else if (code > same_line && code < no_columns) {
      lines += code - same_line;
    }
  }
  return lines;
}

}  // namespace

int line_at(LineTableFormat format, std::string_view table, int first_line, std::int64_t offset) {
  const Bytes bytes(table);
  switch (format) {
    case LineTableFormat::unsigned_steps:
      return static_cast<int>(first_line + sum_of_steps(bytes, offset, false));
    case LineTableFormat::signed_steps:
      return static_cast<int>(first_line + sum_of_steps(bytes, offset, true));
    case LineTableFormat::ranges:
      return static_cast<int>(first_line + sum_of_ranges(bytes, offset));
    case LineTableFormat::locations:
      return static_cast<int>(first_line + sum_of_locations(bytes, offset));
  }
  return first_line;
}

}  // namespace sonde::cpython
