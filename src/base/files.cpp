#include "base/files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/descriptor.h"
#include "base/text.h"

namespace sonde {

std::optional<std::string> read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 65536> buffer;
  for (;;) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count > 0) {
      content.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

bool is_regular_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

void make_private_folders_for(const std::string& path) {
  for (auto slash = path.find('/', 1); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), S_IRWXU);
  }
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, slash == 0 ? 1 : slash);
}

std::string absolute_path(std::string_view path, std::string_view folder) {
  return (std::filesystem::path(folder) / path).lexically_normal().string();
}

std::string real_path(const std::string& path) {
  std::error_code failure;
  const auto resolved = std::filesystem::canonical(path, failure);
  return failure ? path : resolved.string();
}

std::string current_folder() {
  std::error_code failure;
  return std::filesystem::current_path(failure).string();
}

std::optional<std::string> find_program(const std::string& name, std::string_view search_path) {
  const auto runnable = [](const std::string& path) {
    return is_regular_file(path) && access(path.c_str(), X_OK) == 0;
  };
  if (contains(name, "/")) return runnable(name) ? std::optional(name) : std::nullopt;
  for (const std::string_view folder : split(search_path, ':')) {
    std::string candidate = std::string(folder.empty() ? "." : folder) + "/" + name;
    if (runnable(candidate)) return candidate;
  }
  return std::nullopt;
}

std::optional<std::string> find_program(const std::string& name) {
  const char* search_path = std::getenv("PATH");
  // An empty entry is a slip, as from PATH=$UNSET:$PATH, and no wish to run what lies here.
  std::string folders;
  for (const std::string_view folder :
       split(search_path != nullptr ? search_path : "/usr/bin:/bin", ':')) {
    if (!folder.empty()) folders.append(folders.empty() ? "" : ":").append(folder);
  }
  return find_program(name, folders.empty() ? "/usr/bin:/bin" : folders);
}

std::string state_file(std::string_view name) {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state != nullptr && state[0] == '/') return std::string(state).append("/sonde/").append(name);
  if (home == nullptr || home[0] != '/') return {};
  return std::string(home).append("/.local/state/sonde/").append(name);
}

std::string support_folder() {
  return absolute_path("../lib/sonde", folder_of(real_path("/proc/self/exe")));
}

}  // namespace sonde
