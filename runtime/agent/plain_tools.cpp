#include "runtime/agent/plain_tools.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

using namespace std::string_view_literals;

// Parts of the names of functions that lead to other code.
constexpr std::array ways_out = {"exec"sv,   "spawn"sv,   "system"sv, "popen"sv,   "wordexp"sv,
                                 "dlopen"sv, "dlmopen"sv, "dlsym"sv,  "syscall"sv, "Py"sv};
constexpr std::array plain_libraries = {"libc.so.6"sv,       "libm.so.6"sv,   arch::loader_name,
                                        "libselinux.so.1"sv, "libacl.so.1"sv, "libattr.so.1"sv,
                                        "libpcre2-8.so.0"sv, "libz.so.1"sv};

bool are_plain_names(std::string_view names) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find('\0'));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    const auto has = [&](std::string_view part) {
      return name.find(part) != std::string_view::npos;
    };
    if (std::ranges::any_of(ways_out, has)) return false;
    if (has(".so") && std::ranges::count(plain_libraries, name) == 0) return false;
  }
  return true;
}

bool is_plain_file(int file) {
  // A larger table belongs to no small tool.
  std::array<char, 4096> buffer;  // NOLINT(*member-init)
  const auto read_at = [&](std::uint64_t offset, std::uint64_t size) {
    const bool is_whole =
        size <= buffer.size() &&
        pread(file, buffer.data(), size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
    return std::string_view(buffer.data(), is_whole ? size : 0);
  };
  Elf64_Ehdr header{};
  if (!read_at(0, sizeof header).starts_with(ELFMAG "\2")) return false;  // of 64 bits
  std::memcpy(&header, buffer.data(), sizeof header);
  const std::string_view table = read_at(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  Elf64_Shdr section_names{};
  Elf64_Shdr linked_names{};
  for (std::size_t i = 0; i < table.size() / sizeof(Elf64_Shdr); ++i) {
    Elf64_Shdr section{};
    std::memcpy(&section, &table[i * sizeof section], sizeof section);
    if (i == header.e_shstrndx) section_names = section;
    if (section.sh_type == SHT_STRTAB && (section.sh_flags & SHF_ALLOC) != 0)
      linked_names = section;
  }
  const std::string_view sections = read_at(section_names.sh_offset, section_names.sh_size);
  if (sections.empty() || sections.find("debug_line") != std::string_view::npos) return false;
  const std::string_view names = read_at(linked_names.sh_offset, linked_names.sh_size);
  return names.find("libc.so.6") != std::string_view::npos && are_plain_names(names);
}

}  // namespace

bool is_plain_tool(const char* path) {
  // A bare name is yet to be searched for.
  if (path == nullptr || std::strchr(path, '/') == nullptr) return false;
  const KeptErrno kept;
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return false;
  const bool is_plain = is_plain_file(file);
  close(file);
  return is_plain;
}

}  // namespace sonde::agent
