// What stands for PTX and cubins on the CPU device. `sonde cc -cubin` writes it, and the driver API
// loads it. It is text, because programs treat PTX as a C string:
//
//   // Code for Sonde's CPU device, format 1. It can't run on a GPU.
//   .lowered SYMBOL       one for each name expression, in order
//   .code HEX             a shared library; with -rdc, an object that is yet to be linked
//   .end
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde_cpu::module_image {

inline constexpr std::string_view heading =
    "// Code for Sonde's CPU device, format 1. It can't run on a GPU.\n";
// Variables with this prefix and a number hold the addresses that name expressions stand for.
inline constexpr std::string_view name_prefix = "sonde_cpu_name_";
// A part of the path of each module that is loaded at run time.
inline constexpr std::string_view cache_name = "/sonde/cpu-modules-1/";

struct Image {
  std::vector<std::string> lowered_names;
  std::string code;
};

inline std::string write(const Image& image) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text(heading);
  for (const std::string& name : image.lowered_names) text += ".lowered " + name + '\n';
  text += ".code ";
  for (const unsigned char byte : image.code) (text += digits[byte / 16]) += digits[byte % 16];
  return text + "\n.end\n";
}

// The driver API gives no size, so this reads nothing beyond the image's end or a null character.
inline std::optional<Image> read(const char* text) {
  const auto take = [&](std::string_view word) {
    const bool is_next = std::strncmp(text, word.data(), word.size()) == 0;
    if (is_next) text += word.size();
    return is_next;
  };
  const auto rest_of_line = [&] {
    const char* start = text;
    while (*text != '\n' && *text != '\0') ++text;
    const std::string_view line(start, text - start);
    take("\n");
    return line;
  };
  Image image;
  if (!take(heading)) return std::nullopt;
  while (take(".lowered ")) image.lowered_names.emplace_back(rest_of_line());
  const std::string_view hex = take(".code ") ? rest_of_line() : "";
  for (std::size_t at = 0; at + 1 < hex.size(); at += 2) {
    unsigned char byte = 0;
    if (std::from_chars(&hex[at], &hex[at] + 2, byte, 16).ptr != &hex[at] + 2) return std::nullopt;
    image.code += static_cast<char>(byte);
  }
  return take(".end") && !hex.empty() ? std::optional(image) : std::nullopt;
}

// Ends in a slash. Empty if the user has no home.
// NOLINTBEGIN(concurrency-mt-unsafe)
inline std::string cache_folder() {
  const char* caches = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (caches != nullptr && *caches == '/') return std::string(caches).append(cache_name);
  return home != nullptr && *home == '/' ? std::string(home).append("/.cache").append(cache_name)
                                         : "";
}
// NOLINTEND(concurrency-mt-unsafe)

// Keeps a file of the cache from being pruned, which goes by the time of the last access.
inline void mark_used(const std::string& path) {
  const std::array<timespec, 2> times = {{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

// Writes a file of the cache, and the folders above it. Other processes see all of it or nothing.
// With `replaces` false, a file that is already there stays, since a process may have it mapped.
inline bool store(const std::string& path, std::string_view content, bool replaces) {
  for (std::size_t at = 0; (at = path.find('/', at + 1)) != std::string::npos;)
    mkdir(path.substr(0, at).c_str(), S_IRWXU);
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return false;
  for (ssize_t count = 0;
       !content.empty() && (count = ::write(file, content.data(), content.size())) > 0;)
    content.remove_prefix(count);
  const bool is_whole = close(file) == 0 && content.empty();
  const bool is_kept = !replaces && access(path.c_str(), F_OK) == 0;
  const bool is_placed = is_whole && !is_kept && std::rename(draft.c_str(), path.c_str()) == 0;
  if (!is_placed) unlink(draft.c_str());
  return is_placed || is_kept;
}

}  // namespace sonde_cpu::module_image
