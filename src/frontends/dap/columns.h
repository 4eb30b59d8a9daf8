// The protocol counts columns in UTF-16 code units.
#pragma once

#include <string_view>

namespace sonde::dap {

inline std::size_t utf16_length(std::string_view text) {
  std::size_t units = 0;
  for (const unsigned char byte : text) {
    if ((byte & 0xc0U) != 0x80) units += byte >= 0xf0 ? 2 : 1;
  }
  return units;
}

inline std::string_view utf16_prefix(std::string_view text, std::size_t units) {
  std::size_t size = 0;
  for (std::size_t taken = 0; size < text.size(); ++size) {
    taken += utf16_length(text.substr(size, 1));
    if (taken > units) break;
  }
  return text.substr(0, size);
}

}  // namespace sonde::dap
