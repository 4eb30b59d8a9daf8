// What `--check` is asked for, and what it reports.
#pragma once

#include <string>
#include <vector>

namespace sonde {

struct Suppression {
  std::string kind;     // or "*"
  std::string pattern;  // a function, a file or FILE:LINE, with a shell's wildcards
};

// The first four are lists with commas, and are empty for no limit.
struct CheckSettings {
  std::string kinds;
  std::string kernels;
  std::string launches;
  std::string blocks;
  std::vector<Suppression> suppressions;
};

struct SourceLine {
  std::string file;  // empty if unknown
  int line = 0;
};

struct CheckReport {
  std::string kind;  // empty for a fault of no kind, such as a failed assert
  SourceLine place;
  SourceLine other;  // the line that it conflicts with
  std::string test;  // the pytest test that it fails
  bool can_continue = false;
};

}  // namespace sonde
