#include "runtime/agent/python/source_files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>

#include "runtime/agent/link.h"
#include "runtime/agent/paths.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

constexpr std::size_t fewest_pruned = 8192;

struct Files {
  std::map<std::string, std::shared_ptr<const SourceFile>, std::less<>> by_code_name;
  // A relative name keeps the meaning that it first had, wherever the program moves.
  std::map<std::string, std::string, std::less<>> absolute;
  std::uint64_t version = 0;
  std::size_t prune_at = fewest_pruned;
};

struct Outline {
  std::map<int, std::string> functions_by_line;
  std::vector<std::pair<int, std::string>> first_lines;
  decltype(SourceFile::qualified_names) qualified_names;
};

std::string_view last_part(std::string_view text, char separator) {
  return text.substr(text.rfind(separator) + 1);
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : path;
}

std::string absolute_path(std::string_view name) {
  // Bazel's runfiles are links to the sources.
  const bool is_plain = name.starts_with('/') && name.find("/.") == std::string::npos &&
                        name.find(".runfiles/") == std::string::npos;
  if (is_plain || name.starts_with('<')) return std::string(name);
  const std::scoped_lock lock(table_lock());
  std::string& known = the<Files>().absolute[std::string(name)];
  if (known.empty()) known = real_path(std::string(name));
  return known;
}

bool lies_in(const PythonBreakpoint& breakpoint, const std::string& path) {
  if (path_ends_with(path, breakpoint.file)) return true;
  // Following links for every library's file would slow each import.
  if (last_part(path, '/') != last_part(breakpoint.file, '/') && !is_user_python(path))
    return false;
  const bool absolute = breakpoint.file.starts_with('/');
  return path_ends_with(real_path(path), absolute ? real_path(breakpoint.file) : breakpoint.file);
}

// `model.py:5` means a library's file only if the user has none of that name.
bool is_meant(const PythonBreakpoint& breakpoint, const SourceFile& file) {
  if (!lies_in(breakpoint, file.path)) return false;
  if (file.is_users || !file.path.starts_with('/') || breakpoint.file.starts_with('/')) return true;
  const Ref found = call_helper("call_part", api.Py_BuildValue("(ssN)", "sources", "user_has_file",
                                                               new_bytes(breakpoint.file)));
  return !found || api.PyObject_IsTrue(found.get()) == 0;
}

// "/a/pkg/mod.py" and "/a/pkg/mod/__init__.py" give ".a.pkg.mod".
std::string dotted(std::string_view path) {
  for (const std::string_view end : {".py", "/__init__"}) {
    if (path.ends_with(end)) path.remove_suffix(end.size());
  }
  std::string name(path);
  std::ranges::replace(name, '/', '.');
  return name;
}

// Reading every library for a name would slow each import, so only a module that it mentions is.
bool worth_reading(const SourceFile& file, const PythonBreakpoint& breakpoint) {
  const std::string module = dotted(file.path);
  return file.is_users ||
         ("." + breakpoint.function).find("." + std::string(last_part(module, '.')) + ".") !=
             std::string::npos;
}

Outline read_outline(const std::string& path, Object* code) {
  const Ref result =
      call_helper("outline", api.Py_BuildValue("(NO)", new_bytes(path), code ? code : api.none));
  Outline outline;
  for (Object* row : items_of(result.get())) {
    const std::vector<Object*> cells = items_of(row);
    const auto line = static_cast<int>(api.PyLong_AsLong(cells[0]));
    outline.functions_by_line.try_emplace(line, bytes_of(cells[1]));
    if (const auto definition = static_cast<int>(api.PyLong_AsLong(cells[2])); definition != 0) {
      const std::string function = bytes_of(cells[1]);
      outline.first_lines.emplace_back(line, function);
      outline.qualified_names[{definition, std::string(last_part(function, '.'))}] = function;
    }
  }
  return outline;
}

Binding bind_line(SourceFile& file, const Outline& outline, const PythonBreakpoint& breakpoint) {
  Binding binding{.breakpoint = breakpoint.id, .file = file.path};
  const auto next = outline.functions_by_line.lower_bound(breakpoint.line);
  if (outline.functions_by_line.empty()) {
    binding.line = breakpoint.line;  // its source is gone, so take the user's word
  } else if (next == outline.functions_by_line.end()) {
    binding.problem =
        file.path + " has no code at or after line " + std::to_string(breakpoint.line) + ".";
    return binding;
  } else {
    binding.line = next->first;
    binding.function = next->second;
  }
  file.by_line.emplace(binding.line, breakpoint);
  return binding;
}

// Under --device cpu, such a line binds in the kernel once that is compiled.
bool is_in_kernel_string(const SourceFile& file, const PythonBreakpoint& breakpoint) {
  Object* modules = api.PySys_GetObject("modules");
  if (modules == nullptr || api.PyDict_GetItemString(modules, "sonde_kernels") == nullptr ||
      !breakpoint.function.empty() || !lies_in(breakpoint, file.path))
    return false;
  const Ref answer =
      call_helper("call_part", api.Py_BuildValue("(ssNi)", "kernel_strings", "is_in_kernel",
                                                 new_bytes(file.path), breakpoint.line));
  return answer && api.PyObject_IsTrue(answer.get()) == 1;
}

std::string problem_in(const PythonBreakpoint& breakpoint) {
  if (breakpoint.condition.empty() && breakpoint.log_message.empty()) return {};
  const Ref problem =
      call_helper("syntax_problem", api.Py_BuildValue("(NN)", new_bytes(breakpoint.condition),
                                                      new_bytes(breakpoint.log_message)));
  return problem ? bytes_of(problem.get()) : "";
}

std::shared_ptr<const SourceFile> examine(std::string_view name, Object* code) {
  auto file = std::make_shared<SourceFile>();
  file->path = absolute_path(name);
  // In a bundle, the libraries too have relative names, and no files.
  const bool is_lost = !file->path.starts_with('/') && !file->path.starts_with('<');
  file->is_users = is_user_python(file->path) && !is_lost;
  file->is_text = name.starts_with('<') && !name.starts_with("<frozen") && !is_python_glue(name);
  const std::shared_ptr<const TracingConfig> config = current_config();
  std::optional<Outline> outline;
  const auto read = [&]() -> const Outline& {
    if (!outline) outline = read_outline(file->path, code);
    return *outline;
  };
  Request request{.event = Event::bound};
  for (const PythonBreakpoint& breakpoint : config->breakpoints) {
    if (is_in_kernel_string(*file, breakpoint)) {
      request.bindings.push_back(
          {.breakpoint = breakpoint.id,
           .problem = "That line is inside a string, and no kernel has been compiled from it."});
      continue;
    }
    const std::size_t before = request.bindings.size();
    if (breakpoint.function.empty()) {
      if (is_meant(breakpoint, *file)) {
        request.bindings.push_back(bind_line(*file, read(), breakpoint));
      }
    } else if (file->is_users || breakpoint.function.find('.') != std::string::npos) {
      file->by_name.push_back(breakpoint);
      if (!worth_reading(*file, breakpoint)) continue;
      for (const auto& [line, function] : read().first_lines) {
        if (!file->names(breakpoint, function)) continue;
        request.bindings.push_back({breakpoint.id, file->path, line, function});
      }
    }
    if (request.bindings.size() == before) continue;
    if (std::string problem = problem_in(breakpoint); !problem.empty()) {
      request.bindings.push_back(
          {.breakpoint = breakpoint.id, .problem = std::move(problem), .malformed = true});
    }
  }
  if (outline && !file->by_name.empty())
    file->qualified_names = std::move(outline->qualified_names);
  for (const Binding& binding : request.bindings) note_binding_in(binding.function);
  if (!request.bindings.empty()) ask(std::move(request));
  return file;
}

// A program can compile code under ever new names. What has no breakpoint is quick to examine
// again.
void prune(Files& files) {
  std::erase_if(files.by_code_name, [](const auto& each) {
    return each.second->by_line.empty() && each.second->qualified_names.empty();
  });
  std::erase_if(files.absolute, [](const auto& each) { return !each.second.starts_with('/'); });
  files.prune_at = files.by_code_name.size() + fewest_pruned;
}

std::shared_ptr<const SourceFile> file_named(std::string_view name, Object* code) {
  auto& files = the<Files>();
  std::unique_lock lock(table_lock());
  if (const auto known = files.by_code_name.find(name); known != files.by_code_name.end()) {
    return known->second;
  }
  const std::uint64_t version = files.version;
  lock.unlock();
  std::shared_ptr<const SourceFile> file;
  {
    const Unobserved unobserved;
    file = examine(name, code);
  }
  lock.lock();
  if (files.by_code_name.size() >= files.prune_at) prune(files);
  if (files.version == version) files.by_code_name.emplace(name, file);
  return file;
}

template <class Use>
auto with_file_name(Object* code, Use use) {
  Object* name = field<Object*>(code, api.layout.code.file);
  if (const std::string_view text = utf8_of(name); !text.empty()) return use(text);
  const Ref bytes = checked(api.PyUnicode_EncodeFSDefault(name));
  return use(bytes ? bytes_of(bytes.get()) : "");
}

}  // namespace

std::string_view name_of(Object* code) {
  return utf8_of(field<Object*>(code, api.layout.code.name));
}

std::string_view SourceFile::function_of(Object* code) const {
  const auto known = qualified_names.find(
      {field<int>(code, api.layout.code.first_line), std::string(name_of(code))});
  return known != qualified_names.end() ? known->second : name_of(code);
}

bool SourceFile::names(const PythonBreakpoint& breakpoint, std::string_view function) const {
  if (last_part(function, '.') != last_part(breakpoint.function, '.')) return false;
  return (dotted(path) + "." + std::string(function)).ends_with("." + breakpoint.function);
}

bool SourceFile::has_breakpoint_on_entry(Object* code) const {
  constexpr int is_function = 0x2;  // CO_NEWLOCALS
  return !by_name.empty() && (field<int>(code, api.layout.code.flags) & is_function) != 0 &&
         std::ranges::any_of(by_name,
                             [&](const auto& each) { return names(each, function_of(code)); });
}

std::shared_ptr<const SourceFile> file_of(Object* code) {
  return with_file_name(code, [&](std::string_view name) { return file_named(name, code); });
}

void forget_file_of(Object* code) {
  with_file_name(code, [](std::string_view name) {
    const std::scoped_lock lock(table_lock());
    return the<Files>().by_code_name.erase(std::string(name));
  });
}

void follow_compiler() {
  static constinit std::atomic<bool> has_had_breakpoints = false;
  if (!current_config()->breakpoints.empty()) has_had_breakpoints = true;
  if (!has_had_breakpoints) return;
  const Unobserved unobserved;
  call_helper("follow_compiler", api.Py_BuildValue("()"));
}

void bind_breakpoints() {
  {
    const std::scoped_lock lock(table_lock());
    the<Files>().by_code_name.clear();
    ++the<Files>().version;
  }
  forget_bindings();
  if (!current_config()->breakpoints.empty()) {
    const Ref loaded = call_helper("loaded_files", api.Py_BuildValue("()"));
    for (Object* name : items_of(loaded.get())) file_named(bytes_of(name), nullptr);
  }
  follow_compiler();
}

}  // namespace sonde::agent::python
