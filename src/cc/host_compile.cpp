#include "cc/host_compile.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cc/header_cache.h"

namespace sonde::cc {
namespace {

struct HostCompilation {
  std::string source;
  std::string output;
  Arguments flags;
  Arguments preprocessor_flags;
};

// Nothing for a command with any word whose meaning is in doubt.
std::optional<HostCompilation> read_host_command(const Arguments& command) {
  constexpr std::array with_value = {"-isystem", "-include", "-MF", "-I", "-D", "-U"};
  constexpr std::array plain = {"-f", "-g",    "-m",       "-O",       "-W",
                                "-w", "-std=", "-pthread", "-pedantic"};
  HostCompilation read;
  for (std::size_t at = 1; at < command.size(); ++at) {
    const std::string& word = command[at];
    const auto starts = [&](const char* start) { return word.starts_with(start); };
    const bool has_next = at + 1 < command.size();
    if (word == "-o" && has_next) {
      read.output = command[++at];
    } else if (std::ranges::any_of(with_value, starts) || word == "-MMD") {
      read.preprocessor_flags.push_back(word);
      if (std::ranges::count(with_value, word) > 0 && has_next)
        read.preprocessor_flags.push_back(command[++at]);
    } else if (std::ranges::any_of(plain, starts) && !starts("-Wp,")) {
      read.flags.push_back(word);
    } else if (read.source.empty() && (word.ends_with(".cpp") || word.ends_with(".cc"))) {
      read.source = word;
    } else if (word != "-c") {
      return std::nullopt;
    }
  }
  const auto has = [&](const char* word) { return std::ranges::count(command, word) > 0; };
  if (!has("-c") || has("-MMD") != has("-MF") || read.source.empty() || read.output.empty())
    return std::nullopt;
  if (has("-MMD"))
    read.preprocessor_flags = read.preprocessor_flags + Arguments{"-MQ", read.output};
  return read;
}

}  // namespace

void run_host_compiler(const Arguments& command) {
  if (command.empty())
    throw Error(ErrorCode::usage, "--host needs a command",
                "As in: sonde cc --host g++ -c a.cpp -o a.o");
  const Invocation plain;
  Toolchain tools(plain);
  const std::string compiler = find_program(command.front()).value_or("");
  const std::string program(base_name(real_path(compiler)));
  const std::optional<HostCompilation> read = read_host_command(command);
  if (!read || !contains(program, "g++") || contains(program, "clang")) return tools.run(command);

  const Arguments compile = Arguments{compiler} + read->flags;
  const std::string path = tools.temporary_path(".ii");
  tools.run(compile + read->preprocessor_flags + Arguments{"-E", read->source, "-o", path});
  const std::string text = with_precompiled_headers(read_file(path).value_or(""), compile, tools);
  tools.run(compile + Arguments{"-c", tools.write_temporary(".ii", text), "-o", read->output});
}

}  // namespace sonde::cc
