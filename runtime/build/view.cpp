// Preloaded into every process of a debug build. It changes the dates that `stat` reports, as
// dates.h describes, and sends tools that would write an undated debug product through Sonde.
#include <alloca.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ratio>
#include <span>
#include <string_view>

#include "runtime/build/dates.h"
#include "runtime/build/usual_toolkit.h"
#include "runtime/build/view.h"

namespace sonde::build {
namespace {

using Path = std::array<char, PATH_MAX>;

struct View {
  long tag = -1;
  std::int64_t start = 0;
  const char* sonde = nullptr;
  std::string_view folders;
  const char* nvcc = nullptr;
};

constinit View view;

// This is libc's own work, done here because libc's names for it differ between versions.
int real_status(int folder, const char* path, struct stat* status, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, folder, path, status, flags));
}

bool has_foreign_part(std::string_view path) {
  for (std::size_t end = 0; (end = path.find('/')) != std::string_view::npos;) {
    if (is_foreign_folder({path.data(), end})) return true;
    path.remove_prefix(end + 1);
  }
  return false;
}

bool is_in_project(int folder, const char* path) {
  Path joined{};
  Path real{};
  if (folder != AT_FDCWD && *path != '/') {
    std::snprintf(joined.data(), joined.size(), "/proc/self/fd/%d/%s", folder, path);
    path = joined.data();
  }
  if (realpath(path, real.data()) == nullptr) return false;
  for (std::string_view rest = view.folders; !rest.empty();) {
    const std::string_view project(rest.data(), std::min(rest.find('\n'), rest.size()));
    rest.remove_prefix(std::min(project.size() + 1, rest.size()));
    if (std::string_view(real.data()).starts_with(project) && real[project.size()] == '/')
      return !has_foreign_part(&real[project.size()]);
  }
  return false;
}

timespec date_in_view(int folder, const char* path, mode_t mode, timespec date,
                      std::time_t changed) {
  if (view.tag < 0 || !S_ISREG(mode)) return date;
  if (is_debug_date(date) && tag_of(date) == view.tag) return true_date(date, changed);
  const int kept_errno = errno;
  const bool is_stale =
      date.tv_sec < view.start / std::nano::den ||
      (date.tv_sec == view.start / std::nano::den && date.tv_nsec <= view.start % std::nano::den);
  const bool is_hidden =
      is_stale && path != nullptr && is_product(folder, path, mode) && is_in_project(folder, path);
  errno = kept_errno;
  return is_hidden ? timespec{long_ago, 0} : date;
}

int status_in_view(int folder, const char* path, struct stat* status, int flags) {
  path = path_in_view(path);
  if (real_status(folder, path, status, flags) != 0) return -1;
  status->st_mtim =
      date_in_view(folder, path, status->st_mode, status->st_mtim, status->st_ctim.tv_sec);
  return 0;
}

bool is_debug_product(const char* path) {
  struct stat status {};
  return real_status(AT_FDCWD, path, &status, 0) == 0 && is_debug_date(status.st_mtim) &&
         tag_of(status.st_mtim) != 0;
}

bool writes_debug_products(std::span<char*> arguments) {
  std::string_view name = arguments[0];
  name.remove_prefix(name.rfind('/') + 1);
  // These get their debug flags from the environment when they are called by a full path.
  if (name == "nvcc" || name == "hipcc") return true;
  if (name == "sonde") return arguments.size() > 1 && std::string_view(arguments[1]) == "cc";
  name.remove_prefix(name.rfind('-') + 1);
  constexpr std::array<std::string_view, 7> repackers = {"ar", "ranlib",  "ld",      "objcopy",
                                                         "cp", "install", "patchelf"};
  return std::ranges::count(repackers, name) > 0 &&
         std::ranges::any_of(arguments.subspan(1), is_debug_product);
}

void run_through_sonde(std::span<char*> arguments) {
  Path own{};
  if (readlink("/proc/self/exe", own.data(), own.size() - 1) < 0) return;
  const std::array<const char*, 4> first = {view.sonde, "build", writer_option, own.data()};
  auto* words =
      static_cast<const char**>(alloca((first.size() + arguments.size() + 1) * sizeof(char*)));
  *std::ranges::copy(arguments, std::ranges::copy(first, words).out).out = nullptr;
  syscall(SYS_execve, view.sonde, words, environ);
}

__attribute__((constructor)) void start(int count, char** arguments) {
  const char* given = std::getenv(view_variable);
  char* text = given != nullptr ? strdup(given) : nullptr;
  if (text == nullptr) return;
  const long tag = std::strtol(text, &text, 10);
  const std::int64_t began = std::strtoll(text, &text, 10);
  char* end = *text != '\0' ? std::strchr(text + 1, '\n') : nullptr;
  if (end == nullptr) return;
  *end = '\0';
  const char* nvcc = std::getenv(nvcc_variable);
  view = {tag, began, text + 1, end + 1, nvcc != nullptr ? strdup(nvcc) : nullptr};
  const std::span words(arguments, static_cast<std::size_t>(count));
  if (count > 0 && writes_debug_products(words)) run_through_sonde(words);
}

}  // namespace

const char* sondes_path() {
  return view.sonde;
}

const char* path_in_view(const char* path) {
  const bool is_nvcc =
      view.nvcc != nullptr && path != nullptr && inside_usual_toolkit(path) == "bin/nvcc";
  return is_nvcc ? view.nvcc : path;
}

// The labels keep these apart from the declarations in glibc's headers, which vary.
#define SONDE_STAND_IN(name, parameters, folder, flags)                                 \
  __attribute__((visibility("default"))) int stand_in_##name parameters __asm__(#name); \
  int stand_in_##name parameters {                                                      \
    return status_in_view(folder, path, status, flags);                                 \
  }
#define SONDE_STAND_INS(name, parameters, folder, flags) \
  SONDE_STAND_IN(name, parameters, folder, flags)        \
  SONDE_STAND_IN(name##64, parameters, folder, flags)

// NOLINTBEGIN(*reserved-identifier,*identifier-naming,*named-parameter)
SONDE_STAND_INS(stat, (const char* path, struct stat* status), AT_FDCWD, 0)
SONDE_STAND_INS(lstat, (const char* path, struct stat* status), AT_FDCWD, AT_SYMLINK_NOFOLLOW)
SONDE_STAND_INS(fstatat, (int folder, const char* path, struct stat* status, int flags), folder,
                flags)
// Programs built against glibc before 2.33 call these.
SONDE_STAND_INS(__xstat, (int, const char* path, struct stat* status), AT_FDCWD, 0)
SONDE_STAND_INS(__lxstat, (int, const char* path, struct stat* status), AT_FDCWD,
                AT_SYMLINK_NOFOLLOW)
SONDE_STAND_INS(__fxstatat, (int, int folder, const char* path, struct stat* status, int flags),
                folder, flags)

__attribute__((visibility("default"))) int stand_in_statx(int folder, const char* path, int flags,
                                                          unsigned mask,
                                                          struct statx* status) __asm__("statx");
int stand_in_statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
  path = path_in_view(path);
  if (syscall(SYS_statx, folder, path, flags, mask, status) != 0) return -1;
  const timespec date =
      date_in_view(folder, path, status->stx_mode,
                   {status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec}, status->stx_ctime.tv_sec);
  status->stx_mtime.tv_sec = date.tv_sec;
  status->stx_mtime.tv_nsec = static_cast<std::uint32_t>(date.tv_nsec);
  return 0;
}

// AddressSanitizer refuses to start after another preloaded library, and builds run their tests.
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
// NOLINTEND(*reserved-identifier,*identifier-naming,*named-parameter)

}  // namespace sonde::build
