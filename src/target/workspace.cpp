#include "target/workspace.h"

#include <cstdlib>
#include <optional>

#include "base/files.h"
#include "base/text.h"

namespace sonde {
namespace {

// Bazel runs a program somewhere below its output base, where this file names the workspace.
std::optional<std::string> bazel_workspace_above(std::string_view path) {
  for (std::string_view above = path; above.size() > 1; above = folder_of(above)) {
    const auto named = read_file(std::string(above) + "/DO_NOT_BUILD_HERE");
    if (named) return std::string(trim(*named));
  }
  return std::nullopt;
}

std::string default_workspace() {
  if (const char* folder = std::getenv("BUILD_WORKSPACE_DIRECTORY")) return folder;
  const std::string here = current_folder();
  return contains(here, "/execroot/") ? bazel_workspace_above(here).value_or(here) : here;
}

std::string& workspace() {
  static std::string folder = default_workspace();
  return folder;
}

struct Copy {
  std::string_view rest;  // of the path, from the build tool's root on
  int wrappers = 0;       // the most folders that may lie between that root and the project's
};

std::optional<Copy> as_copy(std::string_view path) {
  constexpr std::string_view bazel_root = "/execroot/";
  if (const std::size_t at = path.rfind(bazel_root); at != std::string_view::npos) {
    return Copy{path.substr(at + bazel_root.size()), 1};
  }
  constexpr std::string_view bazel_folder = "/proc/self/cwd/";
  if (path.starts_with(bazel_folder)) return Copy{path.substr(bazel_folder.size()), 0};
  // As in /tmp/pip-req-build-a1b2/ and /tmp/pip-install-a1b2/project_c3d4/.
  const char* chosen = std::getenv("TMPDIR");
  for (const char* folder : {chosen, "/tmp", "/var/tmp"}) {
    if (folder == nullptr) continue;
    const std::string root = absolute_path(folder, "/") + "/";
    if (path.starts_with(root) && !is_regular_file(std::string(path))) {
      return Copy{path.substr(root.size()), 2};
    }
  }
  return std::nullopt;
}

}  // namespace

void set_workspace(std::string folder) {
  workspace() = std::move(folder);
}

std::string script_in_workspace(std::string path) {
  return contains(path, ".runfiles/") ? real_path(path) : std::move(path);
}

std::string source_in_workspace(std::string path) {
  std::optional<Copy> copy = as_copy(path);
  for (int removed = 0; copy && removed <= copy->wrappers; ++removed) {
    if (std::string original = absolute_path(copy->rest, workspace()); is_regular_file(original)) {
      return original;
    }
    const std::size_t slash = copy->rest.find('/');
    if (slash == std::string_view::npos) break;
    copy->rest.remove_prefix(slash + 1);
  }
  return path;
}

}  // namespace sonde
