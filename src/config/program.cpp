#include "config/program.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "config/device_settings.h"
#include "config/stand_in.h"

namespace sonde {
namespace {

void apply_change(std::vector<std::string>& environment, const EnvironmentChange& change) {
  const std::string prefix = change.name + "=";
  std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(prefix); });
  if (change.value) environment.push_back(prefix + *change.value);
}

bool has_python_suffix(std::string_view name) {
  constexpr std::array suffixes = {".py", ".pyc", ".pyw", ".pyz"};
  return std::ranges::any_of(suffixes, [&](const char* suffix) { return name.ends_with(suffix); });
}

bool is_folder(const std::string& path) {
  std::error_code failure;
  return std::filesystem::is_directory(path, failure);
}

bool can(int mode, const std::string& path) {
  return access(path.c_str(), mode) == 0;
}

enum class Content { python_script, other_script, binary, unmarked };

Content content_of(const std::string& path) {
  // Reading a pipe, such as /dev/stdin, would take the script away from Python.
  if (!is_regular_file(path)) return Content::unmarked;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> buffer{};
  const ssize_t count = read(file.get(), buffer.data(), buffer.size());
  const std::string_view start(buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0);
  if (start.starts_with("\177ELF")) return Content::binary;
  if (!start.starts_with("#!")) return Content::unmarked;
  return contains(start.substr(0, start.find('\n')), "python") ? Content::python_script
                                                               : Content::other_script;
}

// A shim may be any kind of file, but is named like what it stands for.
bool is_another_program(const std::string& path) {
  if (contains(base_name(path), "py") || content_of(path) != Content::binary) return false;
  return !contains(read_file(path).value_or("Py_"), "Py_");
}

class Resolver {
 public:
  Resolver(const Request& request, std::vector<std::string> environment)
      : request_(request), environment_(std::move(environment)) {
    for (const EnvironmentChange& change : request.environment) apply_change(environment_, change);
    folder_ = current_folder();
    if (request.folder.empty()) return;
    folder_ = located(request.folder);
    if (!is_folder(folder_)) {
      throw Error(ErrorCode::usage, fmt::format("the folder {} does not exist", request.folder),
                  "Check the working folder that the program is to start in.");
    }
  }

  [[nodiscard]] Invocation resolve() const {
    if (!request_.module.empty()) return with_python({"-m", request_.module});
    if (request_.code) return with_python({"-c", *request_.code});
    const std::string& name = request_.program;
    if (name.empty()) {
      throw Error(ErrorCode::usage, "no program was named", "Name a script, module or command.");
    }
    const bool here = can(F_OK, located(name));
    if (has_python_suffix(name) && here) return script(name);
    if (const auto path = search(name)) return executable(*path);
    if (here) return not_on_path(name);
    const bool is_command = !has_python_suffix(name) && !contains(name, "/");
    throw Error(ErrorCode::usage,
                is_command ? fmt::format("there is no command or file called {}", name)
                           : fmt::format("{} does not exist", name),
                is_command ? "Check the name and PATH, or see `sonde --help`."
                           : fmt::format("Check the path; the working folder is {}.", folder_));
  }

 private:
  [[nodiscard]] std::string variable(std::string_view name) const {
    for (const std::string& entry : environment_) {
      if (entry.starts_with(name) && entry[name.size()] == '=') {
        return entry.substr(name.size() + 1);
      }
    }
    return {};
  }

  // ".." is left alone, because it may follow a link.
  [[nodiscard]] std::string located(std::string_view path) const {
    while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
    return (std::filesystem::path(folder_) / path).string();
  }

  // As a shell in the program's folder would.
  [[nodiscard]] std::optional<std::string> search(const std::string& name) const {
    if (contains(name, "/")) return find_program(located(name), "");
    std::string search_path = variable("PATH");
    if (search_path.empty()) search_path = "/usr/local/bin:/usr/bin:/bin";
    for (const std::string_view folder : split(search_path, ':')) {
      if (auto path = find_program(name, located(folder.empty() ? "." : folder))) return path;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string interpreter() const {
    if (!request_.python.empty()) {
      if (const auto path = search(request_.python)) return *path;
      if (const auto path = search(request_.python + "/bin/python")) return *path;
      throw Error(ErrorCode::usage,
                  fmt::format("the interpreter {} was not found", request_.python),
                  "Give the path of a Python executable, such as .venv/bin/python.");
    }
    if (const std::string venv = variable("VIRTUAL_ENV"); !venv.empty()) {
      if (const auto path = search(venv + "/bin/python")) return *path;
      throw Error(ErrorCode::usage,
                  fmt::format("the active virtual environment {} has no interpreter", venv),
                  "Activate another one, or name an interpreter with --python.");
    }
    // A conda environment need not have Python in it.
    if (const std::string conda = variable("CONDA_PREFIX"); !conda.empty()) {
      if (const auto path = search(conda + "/bin/python")) return *path;
    }
    if (const auto path = search("python3")) return *path;
    throw Error(ErrorCode::usage, "there is no python3 on PATH",
                "Install Python, or name an interpreter with --python.");
  }

  [[nodiscard]] Invocation call(std::string path, std::vector<std::string> words) const {
    words.insert(words.end(), request_.arguments.begin(), request_.arguments.end());
    return {std::move(path), std::move(words), environment_,
            request_.folder.empty() ? "" : folder_};
  }

  [[nodiscard]] Invocation with_python(const std::vector<std::string>& operands) const {
    const std::string python = interpreter();
    if (is_another_program(python)) {
      throw Error(ErrorCode::usage, fmt::format("{} is not a Python interpreter", python),
                  "Give the path of a Python executable, such as .venv/bin/python.");
    }
    std::vector<std::string> words = {python};
    words.insert(words.end(), request_.python_arguments.begin(), request_.python_arguments.end());
    words.insert(words.end(), operands.begin(), operands.end());
    return call(python, std::move(words));
  }

  [[nodiscard]] Invocation script(const std::string& name) const {
    if (!can(R_OK, located(name))) {
      throw Error(ErrorCode::usage, fmt::format("{} can't be read", name),
                  "Check its permissions.");
    }
    return name.starts_with('-') ? with_python({"--", name}) : with_python({name});
  }

  [[nodiscard]] Invocation executable(const std::string& path) const {
    const std::string& name = request_.program;
    const Content content = content_of(path);
    // A tool such as pytest names its own interpreter, which holds unless the user named another.
    const bool chosen = !request_.python.empty() && content == Content::python_script;
    if (chosen || (has_python_suffix(name) && content == Content::unmarked)) {
      return script(contains(name, "/") ? name : path);
    }
    if (content == Content::unmarked && can(R_OK, path)) {
      throw Error(ErrorCode::usage, fmt::format("{} is executable but has no #! line", name),
                  fmt::format("Name its interpreter, as in: sonde python3 {}", name));
    }
    return call(path, {name});
  }

  // `name` exists in the folder, but a shell would not run it.
  [[nodiscard]] Invocation not_on_path(const std::string& name) const {
    const std::string path = located(name);
    if (is_folder(path)) {
      if (is_regular_file(path + "/__main__.py")) return script(name);
      throw Error(ErrorCode::usage, fmt::format("{} is a folder with no __main__.py", name),
                  "Name a script or a program in it.");
    }
    if (is_regular_file(path) && can(X_OK, path)) return executable(path);
    const Content content = content_of(path);
    if (content == Content::binary || content == Content::other_script) {
      throw Error(ErrorCode::usage, fmt::format("{} is not executable", name),
                  fmt::format("Allow it with: chmod +x {}", name));
    }
    return script(name);
  }

  const Request& request_;
  std::vector<std::string> environment_;
  std::string folder_;
};

}  // namespace

Invocation resolve(const Request& request, std::vector<std::string> environment) {
  check_device(request.device);
  for (const EnvironmentChange& change : device_settings(request)) {
    apply_change(environment, change);
  }
  Invocation invocation = Resolver(request, std::move(environment)).resolve();
  if (request.device == "cpu") stand_in_for_cuda(invocation.environment, request.check);
  return invocation;
}

}  // namespace sonde
