// How debug and normal builds are kept from taking each other's objects, whatever the build tool.
//
// Every such tool rebuilds a product that is older than its sources. A debug product gets a date
// in the early 1980s before it gets its name, so a plain build always finds it stale. The processes
// of a debug build load view.cpp, whose `stat` gives debug products their true dates and normal
// products an old one. Nothing on disk has to be put right afterwards, so a kill does no harm.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <string_view>

namespace sonde::build {

inline constexpr const char* view_library_name = "libsonde-build.so";
// Lines: the tag of the settings, the build's start in nanoseconds, Sonde's path, and the project's
// folders.
inline constexpr const char* view_variable = "SONDE_BUILD_VIEW";
// `sonde build --writer EXECUTABLE ARGV...` runs a tool, and dates what it writes.
inline constexpr const char* writer_option = "--writer";
// `sonde build --static EXECUTABLE ARGV...` gives the view to a program that can't load it.
inline constexpr const char* static_option = "--static";

// 3 January 1980. A wheel is a zip file, which can hold no date before that year.
inline constexpr std::time_t long_ago = 315'705'600;

// A debug product's date holds its true one: the seconds modulo `debug_period`, and the
// milliseconds. The last six digits are a tag, which tells one build's settings from another's.
inline constexpr std::time_t debug_epoch = long_ago + 86'400;
inline constexpr std::time_t debug_period = std::time_t{1} << 26U;
inline constexpr long tag_count = 1'000'000;

constexpr timespec debug_date(timespec real, long tag) {
  return {debug_epoch + real.tv_sec % debug_period, real.tv_nsec / tag_count * tag_count + tag};
}

constexpr bool is_debug_date(timespec date) {
  return date.tv_sec >= debug_epoch && date.tv_sec < debug_epoch + debug_period;
}

constexpr long tag_of(timespec date) {
  return date.tv_nsec % tag_count;
}

// `changed` is the file's ctime. Clocks of file servers differ, so it may be up to a day early.
constexpr timespec true_date(timespec date, std::time_t changed) {
  const std::time_t latest = changed + 86'400;
  return {latest - (latest - (date.tv_sec - debug_epoch)) % debug_period,
          date.tv_nsec - tag_of(date)};
}

// An object, a library or an executable. `path` ends in a NUL, and may be relative to `folder`.
inline bool is_product(int folder, std::string_view path, mode_t mode) {
  if (!S_ISREG(mode)) return false;
  if (path.ends_with(".o") || path.ends_with(".a") || path.ends_with(".so")) return true;
  if ((mode & S_IXUSR) == 0) return false;
  const int file = openat(folder, path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 4> magic{};
  const bool is_whole = read(file, magic.data(), magic.size()) == 4;
  close(file);
  return is_whole && std::string_view(magic.data(), magic.size()) == "\177ELF";
}

// Whether it is a 64-bit executable with no dynamic linker, and not that linker itself.
inline bool is_static_program(const char* path) {
  if (access(path, X_OK) != 0) return false;
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const auto read_at = [file](auto& into, std::uint64_t offset) {
    return pread(file, &into, sizeof into, static_cast<off_t>(offset)) == sizeof into;
  };
  Elf64_Ehdr header{};
  bool has_no_linker = read_at(header, 0) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                       header.e_ident[EI_CLASS] == ELFCLASS64;
  bool is_executable = header.e_type == ET_EXEC;
  for (unsigned i = 0; has_no_linker && i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    has_no_linker =
        read_at(segment, header.e_phoff + i * sizeof segment) && segment.p_type != PT_INTERP;
    Elf64_Dyn entry{};
    for (std::uint64_t at = segment.p_offset;
         segment.p_type == PT_DYNAMIC && read_at(entry, at) && entry.d_tag != DT_NULL;
         at += sizeof entry) {
      // NOLINTNEXTLINE(*union-access)
      if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) is_executable = true;
    }
  }
  if (file >= 0) close(file);
  return has_no_linker && is_executable;
}

// Whether a folder of this name holds installed packages or history, which no build makes.
constexpr bool is_foreign_folder(std::string_view name) {
  return name == ".git" || name == "node_modules" || name == "site-packages";
}

}  // namespace sonde::build
