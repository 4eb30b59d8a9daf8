#include "base/sanitized_builds.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "base/files.h"
#include "base/text.h"

namespace sonde {
namespace {

// A record has this version, and then a project and a library for each build, all ended by NUL.
constexpr std::string_view sanitized_version = "sonde sanitized builds 1";
constexpr std::string_view sanitized_file = "sanitized";

}  // namespace

std::vector<SanitizedBuild> sanitized_builds() {
  const std::string text = read_file(state_file(sanitized_file)).value_or("");
  const std::vector<std::string_view> fields = split(text, '\0');
  std::vector<SanitizedBuild> builds;
  if (fields.empty() || fields.front() != sanitized_version) return builds;
  for (std::size_t at = 1; at + 2 < fields.size(); at += 2) {
    SanitizedBuild build{std::string(fields[at]), std::string(fields[at + 1])};
    if (is_regular_file(build.library)) builds.push_back(std::move(build));
  }
  return builds;
}

bool record_sanitized_build(const SanitizedBuild& build) {
  const std::string path = state_file(sanitized_file);
  if (path.empty()) return false;
  make_private_folders_for(path);
  const std::string draft = fmt::format("{}.{}", path, getpid());
  std::ofstream file(draft, std::ios::binary);
  file << sanitized_version << '\0' << build.project << '\0' << build.library << '\0';
  for (const SanitizedBuild& each : sanitized_builds()) {
    if (each.project != build.project || each.library != build.library)
      file << each.project << '\0' << each.library << '\0';
  }
  return file.flush() && std::rename(draft.c_str(), path.c_str()) == 0;
}

}  // namespace sonde
