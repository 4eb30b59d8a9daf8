#pragma once

#include <cstdint>
#include <string>

namespace sonde::values {

// Writes "[a, b, ..., y, z]", with `edge` rows at each end. It ends early once the whole text is
// longer than `longest_text`.
template <class WriteRow>
void write_axis(std::string& text, std::int64_t length, std::int64_t edge, std::size_t longest_text,
                const WriteRow& write_row) {
  text += '[';
  for (std::int64_t i = 0; i < length; ++i) {
    if (i > 0) text += ", ";
    if (text.size() > longest_text) {
      text += "...";
      break;
    }
    if (i == edge && length > 2 * edge) {
      text += "..., ";
      i = length - edge;
    }
    write_row(i);
  }
  text += ']';
}

}  // namespace sonde::values
