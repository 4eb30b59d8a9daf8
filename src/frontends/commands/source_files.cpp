#include "frontends/commands/source_files.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "base/files.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "runtime/agent/paths.h"

namespace sonde::commands {

namespace {

std::map<std::string, std::string>& remembered() {
  static std::map<std::string, std::string> sources;
  return sources;
}

std::optional<std::string> content_of(const std::string& path) {
  const auto found = remembered().find(path);
  if (found != remembered().end() && !found->second.empty()) return found->second;
  // A frame may name anything, such as /dev/stdin.
  const std::string file = relocated_source(path);
  return is_regular_file(file) ? read_file(file) : std::nullopt;
}

}  // namespace

void remember_source(const std::string& name, std::string text) {
  remembered()[name] = std::move(text);
}

std::optional<std::vector<std::string>> read_source(const std::string& path) {
  const auto content = content_of(path);
  if (!content) return std::nullopt;
  std::vector<std::string> lines;
  for (std::string_view line : split(*content, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(line);
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::vector<std::string> python_functions_in(const std::string& path) {
  std::vector<std::string> names;
  std::string owner;
  for (const std::string& line : read_source(path).value_or(std::vector<std::string>())) {
    std::string_view text = trim(line);
    if (text.starts_with("async ")) text.remove_prefix(6);
    const std::string_view rest = text.substr(text.find(' ') + 1);
    const std::string name(trim(rest.substr(0, rest.find_first_of("([:"))));
    if (line.starts_with("class ")) owner = name + ".";
    if (!text.starts_with("def ")) continue;
    if (line[0] != ' ' && line[0] != '\t') owner.clear();
    names.push_back(name);
    names.push_back(owner + name);
  }
  return names;
}

bool is_python_library(const std::string& path) {
  return path != "<string>" && !agent::is_user_python(path);
}

std::string short_path(const std::string& path) {
  const std::string prefix = current_folder() + "/";
  return prefix.size() > 2 && path.starts_with(prefix) ? path.substr(prefix.size()) : path;
}

std::vector<std::string> sources_in(const std::string& folder) {
  constexpr std::array suffixes = {".py", ".pyx", ".c",  ".cc",  ".cpp", ".cxx",
                                   ".h",  ".hpp", ".cu", ".cuh", ".hip"};
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return names;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string name = entry->d_name;
    if (name.starts_with('.') || name == "__pycache__") continue;
    if (entry->d_type == DT_DIR) {
      names.push_back(name + "/");
    } else if (is_fortran_source(name) ||
               std::ranges::any_of(suffixes, [&](const char* s) { return name.ends_with(s); })) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace sonde::commands
