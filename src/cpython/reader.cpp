#include "cpython/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace sonde::cpython {

std::size_t Reader::count(Address base, std::int64_t offset) {
  constexpr std::size_t address_space = std::size_t{1} << 47;
  const auto value = get<std::size_t>(base, offset);
  if (value >= address_space) corrupt(base);
  return value;
}

std::string Reader::bytes(Address address, std::size_t size) {
  std::string result(size, '\0');
  copy(address, result.data(), size);
  return result;
}

std::string Reader::c_string(Address address) {
  constexpr std::size_t longest_name = 256;
  std::string text;
  while (text.size() < longest_name) {
    const auto next = get<char>(address + text.size());
    if (next == '\0') break;
    text += next;
  }
  return text;
}

void Reader::corrupt(Address address) {
  throw Error(ErrorCode::memory_fault, fmt::format("no Python object at {:#x}", address));
}

void Reader::copy(Address address, void* buffer, std::size_t size) {
  constexpr std::size_t most_blocks = 8192;
  auto* out = static_cast<char*>(buffer);
  while (size > 0) {
    const std::size_t skip = address % block_size;
    const Address start = address - skip;
    auto block = blocks_.find(start);
    if (block == blocks_.end()) {
      if (blocks_.size() >= most_blocks) blocks_.clear();
      block = blocks_.emplace(start, memory_.read<std::array<char, block_size>>(start)).first;
    }
    const std::size_t part = std::min(size, block_size - skip);
    std::memcpy(out, block->second.data() + skip, part);
    out += part;
    address += part;
    size -= part;
  }
}

}  // namespace sonde::cpython
