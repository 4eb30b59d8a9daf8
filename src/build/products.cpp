#include "build/products.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"

namespace sonde::build {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t second = 1'000'000'000;
// 3 January 1980. A wheel is a zip file, which can hold no date before that year.
constexpr std::int64_t long_ago = 315'705'600 * second;
constexpr std::string_view record_version = "sonde build record 1";

void set_date(const std::string& path, std::int64_t date) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {date / second, date % second}}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

bool is_product(const std::string& path, const struct stat& status) {
  if (path.ends_with(".o") || path.ends_with(".a") || path.ends_with(".so")) return true;
  if ((status.st_mode & S_IXUSR) == 0) return false;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string magic(4, '\0');
  return read(file.get(), magic.data(), magic.size()) == 4 && magic == "\177ELF";
}

bool holds_others_files(const fs::path& folder) {
  const std::string name = folder.filename();
  std::error_code failure;
  return name == ".git" || name == "node_modules" || name == "site-packages" ||
         fs::exists(folder / "pyvenv.cfg", failure) || fs::exists(folder / "conda-meta", failure);
}

// `visit` gets each regular file. Links are not followed.
template <class Visit>
void walk(const std::string& folder, int deepest, Visit visit) {
  std::error_code failure;
  fs::recursive_directory_iterator at(folder, fs::directory_options::skip_permission_denied,
                                      failure);
  for (; !failure && at != fs::recursive_directory_iterator(); at.increment(failure)) {
    const std::string path = at->path();
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode)) visit(path, status);
    if (S_ISDIR(status.st_mode) && (at.depth() == deepest || holds_others_files(path))) {
      at.disable_recursion_pending();
    }
  }
}

}  // namespace

Products::Products(std::string folder, std::string settings)
    : folder_(std::move(folder)), settings_(std::move(settings)) {
  const Stamps recorded = read_record();
  for (const auto& [path, stamp] : scan()) {
    const auto known = recorded.find(path);
    const bool is_debug = known != recorded.end() && stamp == Stamp{long_ago, known->second.size};
    (is_debug ? debug_ : normal_)[path] = is_debug ? known->second : stamp;
    set_date(path, is_debug ? known->second.modified : long_ago);
  }
}

std::vector<std::string> Products::finish() {
  std::vector<std::string> made;
  Stamps record;
  for (const auto& [path, stamp] : scan()) {
    if (stamp.modified == long_ago) {
      if (normal_.contains(path)) set_date(path, normal_[path].modified);
      continue;
    }
    if (debug_[path] != stamp) made.push_back(path);
    record[path] = stamp;
    set_date(path, long_ago);
  }
  write_record(record);
  return made;
}

Products::Stamps Products::scan() const {
  Stamps stamps;
  walk(folder_, -1, [&](const std::string& path, const struct stat& status) {
    if (!is_product(path, status)) return;
    stamps[path] = {status.st_mtim.tv_sec * second + status.st_mtim.tv_nsec, status.st_size};
  });
  return stamps;
}

std::string Products::record_path() const {
  const std::string cache = environment_variable("XDG_CACHE_HOME");
  const std::string root =
      cache.starts_with('/') ? cache : environment_variable("HOME") + "/.cache";
  return fmt::format("{}/sonde/build/{:016x}", root, std::hash<std::string>()(folder_));
}

// The version, the settings, and then a date, a size and a path for each product, all ended by NUL.
Products::Stamps Products::read_record() const {
  const std::string text = read_file(record_path()).value_or("");
  const std::vector<std::string_view> fields = split(text, '\0');
  Stamps stamps;
  if (fields.size() < 2 || fields[0] != record_version || fields[1] != settings_) return stamps;
  for (std::size_t i = 2; i + 3 < fields.size(); i += 3) {
    stamps[std::string(fields[i + 2])] = {parse_integer(fields[i]).value_or(long_ago),
                                          parse_integer(fields[i + 1]).value_or(0)};
  }
  return stamps;
}

// Without the record, the next debug build merely starts afresh.
void Products::write_record(const Stamps& stamps) const {
  std::string text = fmt::format("{1}{0}{2}{0}", '\0', record_version, settings_);
  for (const auto& [path, stamp] : stamps) {
    text += fmt::format("{1}{0}{2}{0}{3}{0}", '\0', stamp.modified, stamp.size, path);
  }
  const std::string path = record_path();
  std::error_code failure;
  fs::create_directories(folder_of(path), failure);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  write_all(file.get(), text);
}

std::vector<std::string> copies_in(const std::string& folder, const std::vector<std::string>& names,
                                   std::int64_t start_seconds) {
  constexpr int deepest_package = 2;
  std::vector<std::string> found;
  walk(folder, deepest_package, [&](const std::string& path, const struct stat& status) {
    if (status.st_ctim.tv_sec >= start_seconds && std::ranges::count(names, base_name(path)) > 0) {
      found.push_back(path);
    }
  });
  return found;
}

}  // namespace sonde::build
