#include "build/products.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <functional>
#include <ratio>
#include <tuple>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "runtime/build/dates.h"

namespace sonde::build {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view record_version = "sonde build record 1";

bool holds_others_files(const fs::path& folder) {
  std::error_code failure;
  return is_foreign_folder(folder.filename().native()) ||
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

// Returns whether the file got its own date back.
bool repair_date(const std::string& path, std::int64_t recorded, std::int64_t size) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || status.st_size != size) return false;
  const timespec own = {recorded / std::nano::den, recorded % std::nano::den};
  const bool is_backdated = status.st_mtim.tv_sec == long_ago && status.st_mtim.tv_nsec == 0;
  const bool has_own_date =
      status.st_mtim.tv_sec == own.tv_sec && status.st_mtim.tv_nsec == own.tv_nsec;
  if (!is_backdated && !has_own_date) return false;
  // A killed build has left its debug products with their true dates, for a plain build to take.
  const bool is_debug = file_contains(path, ".debug_info");
  if (is_debug && has_own_date) set_date(path, {long_ago, 0});
  if (!is_debug && is_backdated) set_date(path, own);
  return !is_debug && is_backdated;
}

}  // namespace

long tag_for(const Settings& settings) {
  return static_cast<long>(std::hash<std::string>()(settings.to_text()) % (tag_count - 1)) + 1;
}

void set_date(const std::string& path, timespec date) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, date}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

void date_as_debug(const std::string& path, long tag) {
  // The ctime is by the file system's clock, as the sources' dates are. Not `stat`, which this
  // process may see through the build's view.
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  if (fstat(file.get(), &status) == 0) set_date(path, debug_date(status.st_ctim, tag));
}

std::vector<std::string> products_since(const std::string& folder, timespec start) {
  std::vector<std::string> made;
  walk(folder, -1, [&](const std::string& path, const struct stat& status) {
    const timespec changed = status.st_ctim;
    if (std::tie(changed.tv_sec, changed.tv_nsec) > std::tie(start.tv_sec, start.tv_nsec) &&
        is_product(AT_FDCWD, path, status.st_mode)) {
      made.push_back(path);
    }
  });
  std::ranges::sort(made);
  return made;
}

std::vector<std::string> folders_with(std::string_view name, const std::set<std::string>& folders) {
  std::vector<std::string> found;
  for (const std::string& folder : folders) {
    walk(folder, -1, [&](const std::string& path, const struct stat& /*status*/) {
      if (base_name(path) == name) found.emplace_back(folder_of(path));
    });
  }
  return found;
}

// A record has its version, the settings, and then a date, a size and a path for each product, all
// ended by NUL.
std::vector<std::string> repair_recorded_dates(const std::set<std::string>& folders) {
  const std::string cache = environment_variable("XDG_CACHE_HOME");
  const std::string root =
      cache.starts_with('/') ? cache : environment_variable("HOME") + "/.cache";
  std::vector<std::string> repaired;
  std::error_code failure;
  for (const fs::directory_entry& record : fs::directory_iterator(root + "/sonde/build", failure)) {
    const std::string text = read_file(record.path()).value_or("");
    const std::vector<std::string_view> fields = split(text, '\0');
    if (fields.empty() || fields[0] != record_version) continue;
    for (std::size_t i = 2; i + 3 < fields.size(); i += 3) {
      const std::string path(fields[i + 2]);
      const auto holds_it = [&](const std::string& each) { return path.starts_with(each + "/"); };
      const auto date = parse_integer(fields[i]);
      if (date && std::ranges::any_of(folders, holds_it) &&
          repair_date(path, *date, parse_integer(fields[i + 1]).value_or(-1))) {
        repaired.push_back(path);
      }
    }
  }
  return repaired;
}

bool has_line_tables(const std::string& path) {
  constexpr std::size_t most_names = std::size_t{16} << 20U;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto read_at = [&](void* into, std::size_t size, std::uint64_t offset) {
    return pread(file.get(), into, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  };
  Elf64_Ehdr header{};
  Elf64_Shdr section{};
  if (!read_at(&header, sizeof header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return file_contains(path, "debug_line") || file_contains(path, "!<thin>");
  if (!read_at(&section, sizeof section, header.e_shoff + header.e_shstrndx * sizeof section))
    return false;
  std::string names(std::min<std::size_t>(section.sh_size, most_names), '\0');
  return read_at(names.data(), names.size(), section.sh_offset) && contains(names, "debug_line");
}

// A debug build can be gigabytes, so it is mapped and not read.
bool file_contains(const std::string& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t length = file ? lseek(file.get(), 0, SEEK_END) : 0;
  if (length <= 0) return false;
  const auto size = static_cast<std::size_t>(length);
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapped == MAP_FAILED) return false;
  const bool found = memmem(mapped, size, bytes.data(), bytes.size()) != nullptr;
  munmap(mapped, size);
  return found;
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
