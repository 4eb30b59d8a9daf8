#include "engine/text.h"

#include <array>
#include <cstdarg>
#include <cstdio>

namespace sonde_cpu {

std::string format(const char* pattern, ...) {
  std::array<char, 4096> text{};
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text.data(), text.size(), pattern, arguments);
  va_end(arguments);
  return text.data();
}

std::string describe(abi::Dim3 index) {
  return format("(%u,%u,%u)", index.x, index.y, index.z);
}

std::string describe(Place place) {
  return place.file != nullptr ? format("%s:%ld", place.file, place.line) : "an unknown line";
}

}  // namespace sonde_cpu
