#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cc/words.h"

namespace sonde::cc {

enum class Goal : std::uint8_t {
  link,
  archive,
  module,
  device_link,
  compile,
  assembly,
  preprocess,
  dependencies,
  home,
  version,
  help
};
enum class Language : std::uint8_t { cuda, hip, c, cpp, other };

// A file, or a flag for the linker whose place among the files matters.
struct Input {
  std::string text;
  Language language = Language::other;
  bool is_file = true;
};

// A call of nvcc or hipcc, in the host compiler's terms.
struct Invocation {
  Goal goal = Goal::link;
  std::vector<Input> inputs;
  std::string output;
  std::string output_folder;
  std::string host_compiler;
  std::string module_suffix;  // "cubin", "ptx" or "fatbin", if a module is asked for
  Arguments words;            // all that was read, from variables and options files too

  Arguments preprocessor_flags;
  Arguments dependency_flags;  // -MD and its kin
  Arguments flags;             // for every step
  std::string standard;
  std::string optimisation;

  bool debug_information = false;
  bool device_debug = false;  // -G
  bool relocatable = false;   // -rdc: files may share device code
  bool fast_math = false;
  bool fuses = true;  // -fmad: a * b + c is rounded once
  bool shared = false;
  bool verbose = false;
  bool dry_run = false;
  bool run_afterwards = false;
  int architecture = 0;  // __CUDA_ARCH__
  int hip_warp_size = 64;

  [[nodiscard]] bool is_checkable() const { return debug_information && optimisation == "-O0"; }
};

// Also reads the variables in which nvcc and hipcc take more flags. Throws `Error`.
Invocation parse_invocation(const Arguments& arguments);

}  // namespace sonde::cc
