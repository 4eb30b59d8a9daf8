#include <optional>
#include <string>

#include "base/error.h"
#include "config/launch/dotenv.h"
#include "config/launch/entry.h"
#include "config/launch/settings_file.h"
#include "config/launch/words.h"
#include "tests/fuzz/fuzzer.h"

namespace {

std::string_view only_content;

}  // namespace

// Whatever file an input names, it gets itself.
std::optional<std::string> sonde::read_settings_file(const std::string& /*path*/) {
  return std::string(only_content);
}

SONDE_FUZZER(input) {
  only_content = input;
  try {
    std::vector<sonde::EnvironmentChange> changes;
    if (input.starts_with('#')) {
      sonde::read_environment_file(".env", changes);
    } else {
      sonde::read_launch_file("launch.json");
    }
  } catch (const sonde::Error& error) {
    require(error.code() == sonde::ErrorCode::usage, "a refusal blames the input");
  }
}
