#include "build/flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/child.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/source_paths.h"
#include "base/text.h"

namespace sonde::build {
namespace {

bool is_named(const std::string& source, const Words& patterns) {
  const std::string path = absolute_path(source, current_folder());
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const std::string whole = pattern.starts_with('/') ? pattern : absolute_path(pattern, "*");
    const auto matches = [&](const std::string& name) {
      return fnmatch(name.c_str(), path.c_str(), 0) == 0;
    };
    // CMake compiles a preprocessed copy of a Fortran source.
    if (is_fortran_source(whole) && matches(whole + "-pp.*")) return true;
    if (!whole.ends_with(".pyx")) return matches(whole);
    // The compiler sees only what Cython has made of it.
    const std::string stem = whole.substr(0, whole.rfind('.'));
    return matches(stem + ".c") || matches(stem + ".cpp") || matches(whole + ".c*");
  });
}

bool strips(std::string_view flag) {
  return flag == "-s" || flag == "-S" || flag == "--strip-all" || flag == "--strip-debug";
}

// Empty if nothing is left.
std::string without_stripping(std::string_view linker_flags) {
  std::vector<std::string_view> parts = split(linker_flags, ',');
  std::erase_if(parts, strips);
  return parts.size() > 1 ? fmt::format("{}", fmt::join(parts, ",")) : "";
}

// Without what would strip the result, or hide where its sources are.
Words kept(const Words& arguments) {
  Words words;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const bool is_passed_on =
        i > 0 && arguments[i - 1].starts_with("-X") && !contains(arguments[i - 1], "=");
    if (word == "-Xlinker" && i + 1 < arguments.size() && strips(arguments[i + 1])) {
      ++i;
    } else if (!is_passed_on && word.starts_with("-Wl,")) {
      if (std::string rest = without_stripping(word); !rest.empty()) words.push_back(rest);
    } else if (is_passed_on || (word != "-s" && !word.starts_with("-fdebug-prefix-map=") &&
                                !word.starts_with("-ffile-prefix-map="))) {
      words.push_back(word);
    }
  }
  return words;
}

Words added_flags(Compiler compiler, const Words& given, const Settings& settings, bool in_full) {
  if (compiler != Compiler::host && settings.device == "cpu") return {"-g", "-G"};
  if (compiler == Compiler::nvcc) {
    if (std::ranges::count(given, "-G") + std::ranges::count(given, "--device-debug") > 0) {
      return {"-g"};
    }
    return {"-g", in_full ? "-G" : "-lineinfo"};
  }
  if (in_full && std::ranges::any_of(given, is_fortran_source))
    return {"-g", "-O0", "-fcheck=bounds,do,mem,pointer"};
  // Fortified headers warn when nothing is optimised.
  return in_full ? Words{"-g", "-O0", "-U_FORTIFY_SOURCE"} : Words{"-g"};
}

// Empty unless the compiler is Clang, whatever it is called.
std::string clangs_runtime_folder(const std::string& compiler) {
  Pipe pipe = make_pipe();
  const ProcessId child = start_child({.program = compiler,
                                       .arguments = {compiler, "-print-runtime-dir"},
                                       .streams = {-1, pipe.writer.get(), pipe.writer.get()}});
  pipe.writer.close();
  std::string printed;
  std::array<char, 512> buffer{};
  for (ssize_t size = 0; (size = read(pipe.reader.get(), buffer.data(), buffer.size())) > 0;)
    printed.append(buffer.data(), static_cast<std::size_t>(size));
  return wait_for_child(child).code == 0 ? std::string(trim(printed)) : "";
}

}  // namespace

Words sanitizer_arguments(const std::string& compiler, const Words& arguments,
                          const Settings& settings) {
  const auto has = [&](std::string_view flag) { return std::ranges::count(arguments, flag) > 0; };
  const bool has_input = std::ranges::any_of(arguments, [](const std::string& word) {
    return is_source(Compiler::host, word) || word.ends_with(".o") || word.starts_with('@');
  });
  if (settings.sanitizers.empty() || !has_input) return {};
  Words words = {"-fsanitize=" + settings.sanitizers, "-fno-omit-frame-pointer"};
  // Clang would leave the runtime to the executable, and Python has none.
  const std::string folder = has("-shared") ? clangs_runtime_folder(compiler) : "";
  if (!folder.empty()) words.insert(words.end(), {"-shared-libsan", "-Wl,-rpath," + folder});
  return words;
}

bool is_source(Compiler compiler, std::string_view word) {
  constexpr std::array suffixes = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C"};
  if (word.starts_with('-')) return false;
  if (is_fortran_source(word)) return compiler == Compiler::host;
  // A host compiler that is given a kernel's file is working for the device's compiler.
  if (word.ends_with(".cu") || word.ends_with(".hip")) return compiler != Compiler::host;
  return std::ranges::any_of(suffixes, [&](const char* suffix) { return word.ends_with(suffix); });
}

std::string Settings::to_text() const {
  return fmt::format("{}{}{}\n{}", device, sanitizers.empty() ? "" : " ", sanitizers,
                     fmt::join(unoptimised, "\n"));
}

Settings Settings::from_text(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::vector<std::string_view> first = split(lines.front(), ' ');
  Settings settings{std::string(first.front()),
                    {lines.begin() + 1, lines.end()},
                    std::string(first.size() > 1 ? first[1] : "")};
  std::erase(settings.unoptimised, "");
  return settings;
}

Words debug_arguments(Compiler compiler, const Words& arguments, const Settings& settings) {
  Words words = kept(arguments);
  bool compiles = false;
  bool in_full = false;
  for (const std::string& word : arguments) {
    compiles = compiles || word.starts_with('@') || is_source(compiler, word);
    in_full = in_full || (is_source(compiler, word) && is_named(word, settings.unoptimised));
  }
  if (!compiles) return words;
  const Words added = added_flags(compiler, arguments, settings, in_full);
  words.insert(words.end(), added.begin(), added.end());
  return words;
}

}  // namespace sonde::build
