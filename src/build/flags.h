// How a compiler's command line changes in a debug build.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde::build {

using Words = std::vector<std::string>;

struct Settings {
  std::string device;      // cpu, cuda, rocm or none
  Words unoptimised;       // patterns for the ends of sources' paths
  std::string sanitizers;  // as for -fsanitize=; may be empty

  // For the environment, which carries them to each tool.
  [[nodiscard]] std::string to_text() const;
  static Settings from_text(std::string_view text);
};

enum class Compiler { host, nvcc, hipcc };

bool is_source(Compiler compiler, std::string_view word);
Words debug_arguments(Compiler compiler, const Words& arguments, const Settings& settings);

// What a host compiler's command needs besides, for `Settings::sanitizers`.
Words sanitizer_arguments(const std::string& compiler, const Words& arguments,
                          const Settings& settings);

}  // namespace sonde::build
