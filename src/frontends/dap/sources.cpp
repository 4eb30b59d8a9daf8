#include "frontends/dap/sources.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"

namespace sonde::dap {
namespace {

std::optional<std::string> towards_editor(const std::vector<PathMapping>& mappings,
                                          const std::string& path) {
  return map_path(mappings, path, &PathMapping::program, &PathMapping::editor);
}

std::string towards_program(const std::vector<PathMapping>& mappings, const std::string& path) {
  return map_path(mappings, path, &PathMapping::editor, &PathMapping::program).value_or(path);
}

// Python is run from its source, so it is never where some build left it.
bool is_compiled(const std::string& file) {
  return !file.ends_with(".py");
}

}  // namespace

void Sources::configure(const LaunchEntry& entry, bool remote) {
  between_machines_ = entry.path_mappings;
  remote_ = remote && !between_machines_.empty();
  since_build_ = entry.source_mappings;
  for (PathMapping& mapping : since_build_) {
    mapping.editor = towards_program(between_machines_, mapping.editor);
  }
}

std::string Sources::on_disk(const std::string& file) const {
  return is_compiled(file) ? towards_editor(since_build_, file).value_or(file) : file;
}

Json Sources::describe(const std::string& file) {
  Json source = {{"name", base_name(file)}};
  std::string path = on_disk(file);
  const bool is_path = path.starts_with('/');
  if (const auto opened = opened_as_.find(is_path ? real_path(path) : "");
      opened != opened_as_.end()) {
    path = opened->second;
  }
  const auto mapped = towards_editor(between_machines_, path);
  const bool exists = is_path && is_regular_file(path);
  if (is_path && !exists && !mapped) source["presentationHint"] = "deemphasize";
  if (mapped || (exists && !remote_)) {
    source["path"] = mapped.value_or(path);
    return source;
  }
  auto known = std::ranges::find(referenced_, file);
  if (known == referenced_.end()) known = referenced_.insert(known, file);
  source["sourceReference"] = known - referenced_.begin() + 1;
  if (is_path) source["origin"] = path;
  return source;
}

std::string Sources::file_of(const Arguments& source) {
  if (const std::size_t reference = source.size("sourceReference"); reference > 0) {
    if (reference > referenced_.size()) {
      throw Error(ErrorCode::usage, "there is no source " + std::to_string(reference));
    }
    return referenced_[reference - 1];
  }
  const std::string path = towards_program(between_machines_, source.text("path"));
  opened_as_[real_path(path)] = path;
  return is_compiled(path) ? towards_program(since_build_, path) : path;
}

}  // namespace sonde::dap
