#include "cc/header_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "base/child.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/text.h"
#include "runtime/cpu/module_image.h"

namespace sonde::cc {
namespace {

// torch/extension.h comes to about 16 MB, and the whole standard library to under 4.
constexpr std::size_t large_headers = 6 << 20;
// An entry takes about a gigabyte.
constexpr std::size_t most_entries = 4;
constexpr std::uintmax_t least_free_space = std::uintmax_t{8} << 30U;
constexpr std::time_t longest_build = 600;
constexpr std::string_view nameless = "\"<headers>\"";

// The quoted name in a line marker, or nothing for any other line.
std::string_view file_of_marker(std::string_view line) {
  const std::size_t open = line.find('"');
  const bool is_marker = line.starts_with("# ") && open < line.rfind('"');
  return is_marker ? line.substr(open, line.rfind('"') - open + 1) : std::string_view();
}

std::string key_of(const std::string& headers, const Arguments& command) {
  struct stat compiler {};
  stat(command.front().c_str(), &compiler);
  const std::string key = fmt::format("{} {} {}\n{}\n{}", compiler.st_size, compiler.st_mtime,
                                      compiler.st_ctime, fmt::join(command, "\n"), headers);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// Whatever goes wrong here goes wrong again in the whole file, where the messages make sense.
bool succeeds_quietly(const Arguments& command) {
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  return wait_for_child(start_child({.program = command.front(),
                                     .arguments = command,
                                     .streams = {-1, nowhere.get(), nowhere.get()},
                                     .ends_with_parent = true}))
             .code == 0;
}

// Makes room for one more entry. One that a compiler may be about to open stays.
bool make_room(const std::string& folder) {
  std::multimap<std::time_t, std::string, std::greater<>> newest_first;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    struct stat status {};
    if (each->path().extension() != ".lock" && stat(each->path().c_str(), &status) == 0)
      newest_first.emplace(std::max(status.st_atime, status.st_mtime), each->path());
  }
  std::size_t kept = 0;
  for (const auto& [used_at, path] : newest_first) {
    const bool is_idle = std::time(nullptr) - used_at > longest_build;
    if (kept + 1 < most_entries || !is_idle || unlink(path.c_str()) != 0) ++kept;
  }
  return kept < most_entries && std::filesystem::space(folder, error).available > least_free_space;
}

}  // namespace

std::optional<LeadingHeaders> cut_leading_headers(std::string_view preprocessed,
                                                  std::size_t least_size) {
  if (preprocessed.size() < least_size) return std::nullopt;
  const std::vector<std::string_view> lines = split(preprocessed, '\n');
  const std::string_view own_file = file_of_marker(lines.front());
  // With debug information, the second line names the working folder.
  const std::size_t heading = lines.size() > 1 && lines[1].ends_with("//\"") ? 2 : 1;
  struct Return {
    std::size_t line, size;
  };
  std::vector<Return> returns;
  std::string text = fmt::format("# 1 {}\n", nameless);
  bool is_in_own_file = true;
  for (std::size_t at = heading; at < lines.size(); ++at) {
    const std::string_view file = file_of_marker(lines[at]);
    if (file.empty() && is_in_own_file && !trim(lines[at]).empty()) break;
    const bool was_in_own_file =
        std::exchange(is_in_own_file, file.empty() ? is_in_own_file : file == own_file);
    if (!is_in_own_file) {
      text.append(lines[at]) += '\n';
    } else if (!was_in_own_file) {
      text += fmt::format("# 1 {}{}\n", nameless, lines[at].substr(lines[at].rfind('"') + 1));
      returns.push_back({at, text.size()});
    }
  }
  if (own_file.empty() || returns.empty() || returns.back().size < least_size) return std::nullopt;
  const Return cut = *std::ranges::find_if(
      returns, [&](const Return& each) { return each.size >= returns.back().size / 10 * 9; });
  text.resize(cut.size);
  const std::string_view marker = lines[cut.line];
  return LeadingHeaders{
      std::string(preprocessed.substr(0, lines[heading].data() - preprocessed.data())),
      std::move(text),
      fmt::format("{}{}", marker.substr(0, marker.rfind('"') + 1),
                  preprocessed.substr(marker.data() + marker.size() - preprocessed.data()))};
}

std::string with_precompiled_headers(const std::string& preprocessed, const Arguments& command,
                                     Toolchain& tools) {
  const std::string cache = sonde_cpu::module_image::cache_folder();
  const std::optional<LeadingHeaders> headers = cut_leading_headers(preprocessed, large_headers);
  if (!headers || cache.empty() || cache.find_first_of("\"\\\n") != std::string::npos)
    return preprocessed;
  const std::string folder = cache + "headers/";
  const std::string entry = folder + key_of(headers->text, command) + ".gch";

  // The other jobs of a parallel build wait for the first.
  make_private_folders_for(entry);
  const Descriptor lock(open((entry + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) return preprocessed;
  if (!is_regular_file(entry)) {
    if (!make_room(folder)) return preprocessed;
    const std::string draft = entry + ".draft";
    const bool is_made =
        succeeds_quietly(command + Arguments{"-x", "c++-header", "-fpreprocessed",
                                             tools.write_temporary(".ii", headers->text), "-o",
                                             draft}) &&
        rename(draft.c_str(), entry.c_str()) == 0;
    unlink(draft.c_str());
    if (!is_made) return preprocessed;
  }
  sonde_cpu::module_image::mark_used(entry);
  return fmt::format("{}#pragma GCC pch_preprocess \"{}\"\n{}", headers->heading, entry,
                     headers->rest);
}

}  // namespace sonde::cc
