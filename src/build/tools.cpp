#include "build/tools.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "build/cpu_toolkit.h"
#include "build/writers.h"

namespace sonde::build {
namespace {

std::string path_without_stand_ins() {
  const char* path = std::getenv("PATH");
  std::vector<std::string_view> folders = split(path != nullptr ? path : "/usr/bin:/bin", ':');
  std::erase_if(folders, [](std::string_view folder) {
    return folder.ends_with("/sonde/build") || folder.ends_with("/sonde/cpu-build/bin");
  });
  return fmt::format("{}", fmt::join(folders, ":"));
}

Compiler compiler_called(std::string_view name) {
  if (base_name(name) == "nvcc") return Compiler::nvcc;
  return base_name(name) == "hipcc" ? Compiler::hipcc : Compiler::host;
}

std::optional<std::string> output_of(const Words& arguments) {
  const auto flag = std::ranges::find(arguments, "-o");
  if (flag == arguments.end() || flag + 1 == arguments.end()) return std::nullopt;
  return *(flag + 1);
}

void log_call(const Words& arguments) {
  const char* log = std::getenv(log_variable);
  if (log == nullptr) return;
  const Descriptor file(open(log, O_WRONLY | O_APPEND | O_CLOEXEC));
  write_all(file.get(), output_of(arguments).value_or("") + "\n");
}

[[noreturn]] void become(const std::string& path, Words arguments) {
  // What the tool itself runs, as nvcc runs g++, is its own affair.
  setenv("PATH", path_without_stand_ins().c_str(), 1);
  arguments.insert(arguments.begin(), path);
  std::vector<char*> argv;
  for (std::string& word : arguments) argv.push_back(word.data());
  argv.push_back(nullptr);
  execv(path.c_str(), argv.data());
  throw system_error("cannot run " + path);
}

std::string tool_or_fail(const std::string& name) {
  if (const auto path = real_tool(name)) return *path;
  throw Error(ErrorCode::usage, fmt::format("the build needs {}, which is not on PATH", name),
              "Install it, or add its folder to PATH.");
}

// `strip -o` must still leave a file.
int keep_symbols(const Words& arguments) {
  const auto output = output_of(arguments);
  for (const std::string& word : arguments) {
    if (output && word != output && is_regular_file(word)) {
      become(tool_or_fail("cp"), {"--", word, *output});
    }
  }
  return 0;
}

}  // namespace

std::string tools_folder() {
  return support_folder() + "/build";
}

std::optional<std::string> real_tool(const std::string& name) {
  return find_program(name, path_without_stand_ins());
}

int run_tool(const std::string& name, const Words& arguments) {
  const char* text = std::getenv(settings_variable);
  // CMake remembers a stand-in as its compiler, and calls it in normal builds too.
  if (text == nullptr) become(tool_or_fail(name), arguments);
  if (name.ends_with("strip")) return keep_symbols(arguments);
  const Settings settings = Settings::from_text(text);
  const Compiler compiler = compiler_called(name);
  log_call(arguments);
  const bool for_cpu_device = compiler != Compiler::host && settings.device == "cpu";
  if (compiler == Compiler::nvcc) {
    // The flags at its end are for an nvcc that is called by its path, past the stand-in.
    setenv("NVCC_APPEND_FLAGS", environment_variable("SONDE_BUILD_NVCC_FLAGS").c_str(), 1);
  }
  const std::string path = for_cpu_device
                               ? fmt::format("{}/cpu/bin/{}", support_folder(), base_name(name))
                               : tool_or_fail(name);
  Words words = debug_arguments(compiler, arguments, settings);
  if (compiler == Compiler::host && settings.device == "cpu") words = with_cpu_toolkit(words);
  words.insert(words.begin(), path);
  setenv("PATH", path_without_stand_ins().c_str(), 1);
  if (compiler == Compiler::host)
    std::ranges::move(sanitizer_arguments(path, arguments, settings), std::back_inserter(words));
  return run_compiler(path, words);
}

}  // namespace sonde::build
