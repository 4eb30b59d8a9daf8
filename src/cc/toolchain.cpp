#include "cc/toolchain.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/child.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cc/refusals.h"

namespace sonde::cc {
namespace {

std::string locate(const std::string& name) {
  if (std::optional<std::string> path = find_program(name)) return *path;
  throw Error(ErrorCode::usage, fmt::format("cannot find {}, which sonde cc needs", name),
              "Install g++ and binutils, or name a g++ with -ccbin.");
}

// -ccbin may name a folder, or the C compiler beside the C++ one.
std::string find_compiler(const std::string& wanted) {
  if (wanted.empty()) return locate("g++");
  if (const std::optional<std::string> inside = find_program(wanted + "/g++")) return *inside;
  if (contains(base_name(wanted), "clang")) {
    throw Error(ErrorCode::unsupported,
                fmt::format("sonde cc builds with GCC, and -ccbin names {}", wanted),
                "Leave -ccbin out, or name a g++.");
  }
  const std::size_t name = wanted.size() - base_name(wanted).size();
  if (const std::size_t gcc = wanted.find("gcc", name); gcc != std::string::npos)
    return locate(std::string(wanted).replace(gcc, 3, "g++"));
  return locate(wanted.ends_with("cc") ? wanted.substr(0, wanted.size() - 2) + "c++" : wanted);
}

void finish(ProcessId child) {
  const int status = wait_for_child(child).code;
  if (status != 0) throw ToolFailure{status};
}

}  // namespace

std::string home_folder() {
  return support_folder() + "/cpu";
}

void show_diagnostics(std::string_view diagnostics) {
  // What g++ says of a refused name, and of all that follows from it, would only bury the cause.
  const std::string refusals = explain_refusals(diagnostics);
  write_all(STDERR_FILENO, refusals.empty() ? diagnostics : refusals);
}

Toolchain::Toolchain(const Invocation& invocation)
    : invocation_(invocation), compiler_(find_compiler(invocation.host_compiler)) {}

Toolchain::~Toolchain() {
  for (const std::string& path : temporaries_) unlink(path.c_str());
  if (!folder_.empty()) rmdir(folder_.c_str());
}

// In nvcc's form, which CMake reads.
bool Toolchain::announce(const Arguments& command) const {
  if (!invocation_.verbose) return true;
  std::string line = "#$";
  for (const std::string& word : command)
    line += contains(word, " ") ? fmt::format(" \"{}\"", word) : ' ' + word;
  fmt::print(stderr, "{}\n", line);
  return !invocation_.dry_run;
}

void Toolchain::run(const Arguments& command) const {
  if (announce(command))
    finish(start_child({.program = locate(command.front()), .arguments = command}));
}

void Toolchain::compile(Arguments command, bool can_rewrite, bool holds_errors) const {
  if (!announce(command)) return;
  if (isatty(STDERR_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr)
    command.insert(command.begin() + 1, "-fdiagnostics-color");
  Pipe errors = make_pipe();
  const ProcessId child = start_child(
      {.program = command.front(), .arguments = command, .streams = {-1, -1, errors.writer.get()}});
  errors.writer.close();
  std::string diagnostics;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(errors.reader.get(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) diagnostics.append(buffer.data(), count);
  }
  if (can_rewrite && contains(diagnostics, "automatic storage from containing function")) {
    wait_for_child(child);
    throw NestedLaunchRefused{};
  }
  if (is_only_stricter_than_nvcc(diagnostics) && std::ranges::count(command, "-fpermissive") == 0) {
    wait_for_child(child);
    return compile(command + Arguments{"-fpermissive", "-w"}, can_rewrite, holds_errors);
  }
  const int status = wait_for_child(child).code;
  if (status == 1 && holds_errors) throw HeldErrors{diagnostics};
  show_diagnostics(diagnostics);
  if (status != 0) throw ToolFailure{status};
}

std::string Toolchain::temporary_path(std::string_view suffix) {
  if (folder_.empty()) {
    const char* parent = std::getenv("TMPDIR");
    std::string pattern =
        fmt::format("{}/sonde-cc-XXXXXX", parent != nullptr && *parent != '\0' ? parent : "/tmp");
    if (mkdtemp(pattern.data()) == nullptr)
      throw system_error(fmt::format("cannot make a folder in {}", folder_of(pattern)));
    folder_ = pattern;
  }
  return temporaries_.emplace_back(fmt::format("{}/{}{}", folder_, temporaries_.size(), suffix));
}

std::string Toolchain::write_temporary(std::string_view suffix, std::string_view text) {
  std::string path = temporary_path(suffix);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file || !write_all(file.get(), text)) throw system_error("cannot write " + path);
  return path;
}

}  // namespace sonde::cc
