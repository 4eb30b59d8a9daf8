#include "config/request.h"

#include <fmt/format.h>

#include "base/error.h"

namespace sonde {

void set_command(Request& request, const std::vector<std::string>& words) {
  if (words.empty() || words.front().empty()) {
    throw Error(ErrorCode::usage, "no program was named",
                "Name a script or a command, as in: sonde train.py --lr 3");
  }
  auto word = words.begin();
  const bool is_module = word->starts_with("-m");
  if (!is_module && !word->starts_with("-c")) {
    request.program = *word;
  } else {
    // Like Python, take both "-m pkg" and "-mpkg".
    std::string operand = word->substr(2);
    const bool separate = operand.empty() && word + 1 != words.end();
    if (separate) operand = *++word;
    if (operand.empty() && (is_module || !separate)) {
      throw Error(ErrorCode::usage, is_module ? "-m needs a module" : "-c needs Python code",
                  is_module ? "For example: sonde -m pytest tests"
                            : "For example: sonde -c 'import train'");
    }
    if (is_module) {
      request.module = operand;
    } else {
      request.code = operand;
    }
  }
  request.arguments.assign(word + 1, words.end());
}

void check_device(const std::string& device) {
  if (device == "auto" || device == "cuda" || device == "rocm" || device == "cpu" ||
      device == "none") {
    return;
  }
  throw Error(ErrorCode::usage, fmt::format("there is no device called '{}'", device),
              "Choose auto, cuda, rocm, cpu or none.");
}

}  // namespace sonde
