#include "cc/module_cache.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <array>
#include <ctime>
#include <filesystem>
#include <set>

#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "cc/tokens.h"
#include "runtime/cpu/module_image.h"

namespace sonde::cc {
namespace {

constexpr std::time_t seconds_in_day = std::time_t{24} * 60 * 60;
constexpr std::time_t longest_unused = 30 * seconds_in_day;

std::string stamp_of(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return fmt::format("{} {}.{}\t{}\n", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, path);
}

// Runs at most once a day.
void prune_module_cache(const std::string& folder) {
  const std::time_t now = std::time(nullptr);
  const std::string marker = folder + "pruned";
  struct stat status {};
  if (stat(marker.c_str(), &status) == 0 && now - status.st_mtime < seconds_in_day) return;
  if (!sonde_cpu::module_image::store(marker, "", true)) return;
  std::vector<std::filesystem::path> found;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator each(folder, error), end;
       !error && each != end; each.increment(error))
    found.push_back(each->path());
  // A folder comes after its files, and goes only if it is empty and nobody has just made it.
  for (auto each = found.rbegin(); each != found.rend(); ++each) {
    if (lstat(each->c_str(), &status) == 0 &&
        now - (S_ISDIR(status.st_mode) ? status.st_mtime : status.st_atime) > longest_unused)
      std::filesystem::remove(*each, error);
  }
}

}  // namespace

ModuleCache::ModuleCache(const Invocation& invocation, const std::string& compiler) {
  std::string key = stamp_of(real_path("/proc/self/exe")) + stamp_of(real_path(compiler));
  const auto add = [&](std::string_view part) { key.append(part) += '\0'; };
  for (const std::string& word : invocation.words) add(word);
  for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) add(environment_variable(variable));
  for (const Input& input : invocation.inputs) {
    if (!input.is_file) continue;
    add(absolute_path(input.text, current_folder()));
    add(read_file(input.text).value_or(""));
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  const std::string folder = sonde_cpu::module_image::cache_folder();
  if (!folder.empty()) path_ = fmt::format("{}images/{:02x}", folder, fmt::join(digest, ""));
}

std::optional<std::string> ModuleCache::find() const {
  const std::string entry = read_file(path_).value_or("");
  const std::size_t image = entry.find(sonde_cpu::module_image::heading);
  if (image == std::string::npos || !sonde_cpu::module_image::read(&entry[image]))
    return std::nullopt;
  for (const std::string_view line : split(std::string_view(entry).substr(0, image), '\n')) {
    if (!line.empty() && !stamp_of(std::string(line.substr(line.find('\t') + 1))).starts_with(line))
      return std::nullopt;
  }
  sonde_cpu::module_image::mark_used(path_);
  return entry.substr(image);
}

// A line marker with the flag 1 enters a file. A header that was found by a relative path is
// looked for by that path again, so in another folder it counts as changed.
void ModuleCache::depend_on_headers_of(std::string_view preprocessed) {
  std::set<std::string> headers;
  for (const std::string_view line : split(preprocessed, '\n')) {
    const std::size_t close = line.rfind('"');
    if (line.starts_with("# 1 \"") && line.substr(close).starts_with("\" 1"))
      headers.insert(unquote(line.substr(line.find('"'), close - line.find('"') + 1)));
  }
  for (const std::string& header : headers) headers_ += stamp_of(header);
}

void ModuleCache::store(const std::string& image) const {
  if (!path_.empty() && sonde_cpu::module_image::store(path_, headers_ + image, true))
    prune_module_cache(sonde_cpu::module_image::cache_folder());
}

}  // namespace sonde::cc
