#pragma once

#include <string>
#include <string_view>

#include "cc/invocation.h"

namespace sonde::cc {

// A tool has failed, and has said why.
struct ToolFailure {
  int status;
};

// g++ 13 and 14 refuse an outer function's constant in the return type of a nested lambda, which is
// what a launch inside a lambda becomes.
struct NestedLaunchRefused {};

// g++ has failed, and nothing has been printed yet.
struct HeldErrors {
  std::string diagnostics;
};

// Prints what g++ has said, or what the CPU device lacks if that is the cause.
void show_diagnostics(std::string_view diagnostics);

// Runs the host's tools for one invocation, and owns their temporary files.
class Toolchain {
 public:
  explicit Toolchain(const Invocation& invocation);
  Toolchain(const Toolchain&) = delete;
  Toolchain& operator=(const Toolchain&) = delete;
  ~Toolchain();

  [[nodiscard]] const std::string& compiler() const { return compiler_; }

  // Throws `ToolFailure`.
  void run(const Arguments& command) const;
  // The same for a compiler, whose errors it explains. With `can_rewrite`, it may instead throw
  // `NestedLaunchRefused` and print nothing. With `holds_errors`, it fails by `HeldErrors`.
  void compile(Arguments command, bool can_rewrite = false, bool holds_errors = false) const;

  std::string temporary_path(std::string_view suffix);
  std::string write_temporary(std::string_view suffix, std::string_view text);

 private:
  bool announce(const Arguments& command) const;

  const Invocation& invocation_;
  std::string compiler_;
  std::string folder_;
  Arguments temporaries_;
};

// The folder that is laid out like a toolkit.
std::string home_folder();

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace sonde::cc
