#include "agent_link/sanitizer_runtimes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/sanitized_builds.h"
#include "base/text.h"

namespace sonde {
namespace {

// As the loader can take it. Empty if the file needs none.
std::string runtime_needed_by(const ElfFile* file) {
  const ElfFile::Links links = file != nullptr ? file->links() : ElfFile::Links{};
  for (const std::string& name : links.needed) {
    if (!starts_with_one_of(name, {"libasan.", "libtsan.", "libclang_rt.asan", "libclang_rt.tsan"}))
      continue;
    for (const std::string_view folder : split(links.run_path, ':')) {
      std::string path = fmt::format("{}/{}", folder, name);
      if (!folder.empty() && !contains(path, " ") && is_regular_file(path)) return path;
    }
    return name;
  }
  return {};
}

bool names_runtime(std::string_view preloads) {
  return contains(preloads, "libasan.") || contains(preloads, "libtsan.") ||
         contains(preloads, "libclang_rt.");
}

bool lies_within(const std::string& path, const std::string& folder) {
  return path == folder || path.starts_with(folder + "/");
}

// pip and uv record where an editable package is.
bool is_editable_in(const std::string& prefix, const std::string& project) {
  const std::string pattern = prefix + "/lib/python*/*-packages/*.dist-info/direct_url.json";
  return std::ranges::any_of(paths_matching(pattern), [&](const std::string& path) {
    const std::string record = read_file(path).value_or("");
    return contains(record, "\"editable\"") && contains(record, "\"file://" + project + "\"");
  });
}

bool may_load(const Program& program, const SanitizedBuild& build) {
  const std::string folder = real_path(program.folder.empty() ? current_folder() : program.folder);
  const auto is_in_project = [&](const std::string& word) {
    return word.ends_with(".py") &&
           lies_within(real_path(absolute_path(word, folder)), build.project);
  };
  // Everything lies below these two, and little of it belongs with the library.
  const char* home = std::getenv("HOME");
  const bool is_wide =
      build.project == "/" || (home != nullptr && build.project == real_path(home));
  if (is_wide ? folder == build.project : lies_within(folder, build.project)) return true;
  if (!is_wide && std::ranges::any_of(program.arguments, is_in_project)) return true;
  const std::string prefix = real_path(std::string(folder_of(folder_of(program.path))));
  return contains(build.library, "-packages/") ? lies_within(build.library, prefix + "/lib")
                                               : is_editable_in(prefix, build.project);
}

// The entry "NAME=...", which is added if there is none.
std::string& entry_for(std::vector<std::string>& environment, const std::string& name) {
  const auto found = std::ranges::find_if(
      environment, [&](const std::string& each) { return each.starts_with(name + "="); });
  return found != environment.end() ? *found : environment.emplace_back(name + "=");
}

// The user's own part comes later, and so has the last word.
void put_first(std::vector<std::string>& environment, const std::string& name,
               const std::string& value) {
  std::string& entry = entry_for(environment, name);
  entry.insert(name.size() + 1, entry.size() > name.size() + 1 ? value + ":" : value);
}

}  // namespace

SanitizerPreload prepare_for_sanitizer(Program& program) {
  const bool is_set_by_hand = std::ranges::any_of(program.environment, [](const std::string& each) {
    return each.starts_with("LD_PRELOAD=") && names_runtime(each);
  });
  if (is_set_by_hand) return {};
  for (const SanitizedBuild& build : sanitized_builds()) {
    if (!may_load(program, build)) continue;
    const std::string runtime = runtime_needed_by(ElfFile::open(build.library).get());
    if (runtime.empty()) continue;
    // An executable that was built with a sanitizer brings its own.
    const std::shared_ptr<ElfFile> executable = ElfFile::open(program.path);
    if (executable && (!runtime_needed_by(executable.get()).empty() ||
                       executable->any_symbol("__sanitizer_set_report_path")))
      return {};
    const bool for_addresses = contains(base_name(runtime), "asan");
    if (for_addresses) {
      // CPython doesn't free all that it has, and its own allocator would hide objects' bounds.
      put_first(program.environment, "ASAN_OPTIONS", "detect_leaks=0:verify_asan_link_order=0");
      std::string& allocator = entry_for(program.environment, "PYTHONMALLOC");
      if (allocator.ends_with('=')) allocator += "malloc";
    }
    // The runtime looks for the C++ library's `throw` only as it starts.
    return {runtime + " libstdc++.so.6",
            fmt::format("{} is on, since {} was built with it.",
                        for_addresses ? "AddressSanitizer" : "ThreadSanitizer", build.library)};
  }
  return {};
}

std::string note_late_sanitizer(Module& library, const Modules& modules, ProcessId process,
                                const std::string& project) {
  const std::string runtime = runtime_needed_by(library.file());
  const ModulePtr executable = modules.executable();
  if (runtime.empty() || (executable && !runtime_needed_by(executable->file()).empty())) return {};
  const std::string environment = read_file(fmt::format("/proc/{}/environ", process)).value_or("");
  for (const std::string_view entry : split(environment, '\0')) {
    if (entry.starts_with("LD_PRELOAD=") && names_runtime(entry)) return {};
  }
  const bool is_recorded =
      !project.empty() && record_sanitized_build({real_path(project), library.path()});
  return fmt::format(
      "{} was built with a sanitizer, which has come too late to check the heap. {}",
      base_name(library.path()),
      is_recorded ? "Start the program again, or use `restart`: Sonde will now load it first."
                  : fmt::format("Start the program with LD_PRELOAD={}.", runtime));
}

}  // namespace sonde
