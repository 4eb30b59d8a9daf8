#include "target/debug_files.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/files.h"

namespace sonde {
namespace {

// Nearly every stack has their frames and hides them, and unpacking their DWARF would delay each
// session's first stop.
constexpr auto passed_over = std::to_array<std::string_view>(
    {"libc.so", "libc-2", "libpthread", "ld-linux", "ld-2", "libstdc++", "libpython", "python"});

std::string in_hex(const std::string& bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string debuginfod_cache() {
  if (std::string chosen = environment_variable("DEBUGINFOD_CACHE_PATH"); !chosen.empty())
    return chosen;
  const std::string caches = environment_variable("XDG_CACHE_HOME");
  return (caches.empty() ? environment_variable("HOME") + "/.cache" : caches) +
         "/debuginfod_client";
}

}  // namespace

std::string build_id_of(Elf* elf) {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
  return size > 0 ? std::string(static_cast<const char*>(bytes), size) : "";
}

std::vector<std::string> debug_file_candidates(Elf* elf, const std::string& path) {
  const std::string_view name = base_name(path);
  if (std::ranges::any_of(passed_over, [&](auto start) { return name.starts_with(start); }))
    return {};
  std::vector<std::string> candidates;
  const std::string folder(folder_of(path));
  if (const std::string id = in_hex(build_id_of(elf)); id.size() > 2) {
    // An environment keeps its own in PREFIX/lib/debug.
    for (const std::string& root : {std::string("/usr/lib/debug"), folder + "/debug"}) {
      candidates.push_back(
          fmt::format("{}/.build-id/{}/{}.debug", root, id.substr(0, 2), id.substr(2)));
    }
    if (!environment_variable("DEBUGINFOD_URLS").empty()) {
      candidates.push_back(fmt::format("{}/{}/debuginfo", debuginfod_cache(), id));
    }
  }
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(elf, &checksum)) {
    for (const std::string& root : {folder, folder + "/.debug", "/usr/lib/debug" + folder}) {
      candidates.push_back(root + "/" + link);
    }
  }
  return candidates;
}

bool belongs_to(Elf* debug_file, Elf* elf) {
  if (const std::string id = build_id_of(elf); !id.empty()) return id == build_id_of(debug_file);
  GElf_Word checksum = 0;
  std::size_t size = 0;
  const char* bytes = elf_rawfile(debug_file, &size);
  return bytes != nullptr && dwelf_elf_gnu_debuglink(elf, &checksum) != nullptr &&
         crc32_z(0, reinterpret_cast<const Bytef*>(bytes), size) == checksum;
}

// The client is loaded only now, since it brings in curl and all that curl needs.
std::string download_debug_file(Elf* elf) {
  const std::string id = build_id_of(elf);
  if (id.empty() || environment_variable("DEBUGINFOD_URLS").empty()) return {};
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW);
  if (library == nullptr) return {};
  static void* const client = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"))();
  const auto find = reinterpret_cast<int (*)(void*, const char*, int, char**)>(
      dlsym(library, "debuginfod_find_debuginfo"));
  char* path = nullptr;
  const Descriptor file(
      client != nullptr ? find(client, id.data(), static_cast<int>(id.size()), &path) : -1);
  if (!file) return {};
  return std::unique_ptr<char, decltype(&std::free)>(path, &std::free).get();
}

}  // namespace sonde
