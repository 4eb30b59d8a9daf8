// ELF as it lies in a process's memory, where there are segments but no sections.
#pragma once

#include <elf.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "target/memory.h"

namespace sonde {

// Zeros where the bytes run out.
template <class T>
T take(std::string_view bytes, std::size_t offset = 0) {
  T value{};
  if (offset < bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

void for_each_note(
    std::string_view notes,
    const std::function<void(std::string_view owner, unsigned type, std::string_view data)>& use);
std::vector<Elf64_Phdr> segments_in(std::string_view first_page);
// In hex. Empty if that page has none.
std::string build_id_in(std::string_view first_page);

// An ELF file with the exported symbols, the unwind tables and the build id of the module whose
// first page is at `header`. Empty if that can't be read.
std::string image_from_memory(const Memory& memory, Address header);

}  // namespace sonde
