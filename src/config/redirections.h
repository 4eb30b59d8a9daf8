// The <, > and 2> of a launch entry's arguments. Sonde opens the files itself, and no shell runs.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace sonde {

struct Redirection {
  std::string symbol;  // such as "2>>"
  std::string path;    // absolute; empty for "2>&1" and ">&2"
};

// The operator that `word` begins with, or nothing.
std::string_view redirection_symbol(std::string_view word);
inline bool takes_path(std::string_view symbol) {
  return symbol.find(">&") == std::string_view::npos;
}

// Opens the files in order, and puts them in `streams`, where -1 is Sonde's own stream. Keep the
// result until the program has started. Throws ErrorCode::usage.
[[nodiscard]] std::vector<Descriptor> redirect(const std::vector<Redirection>& redirections,
                                               std::array<int, 3>& streams);

}  // namespace sonde
