// The small languages inside a launch.json: variables and argument strings.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "config/request.h"

namespace sonde {

using Lookup = std::function<std::optional<std::string>(std::string_view name)>;

// Replaces each ${NAME} that `lookup` knows. What it puts in is not looked at again.
std::string substitute(std::string_view text, const Lookup& lookup);

// The value that the program would see after `changes`.
std::optional<std::string> variable_after(const std::vector<EnvironmentChange>& changes,
                                          std::string_view name);

// Reads `args` given as one string the way a shell in `folder` would (quotes, $NAME, ~ and
// patterns), except that a leading path that exists stays whole despite its spaces. No shell runs:
// pipes and substituted commands throw ErrorCode::usage, and so do redirections unless there is a
// list to add them to.
std::vector<std::string> split_arguments(std::string_view text, const std::string& folder,
                                         const std::vector<EnvironmentChange>& environment,
                                         std::vector<Redirection>* redirections = nullptr);

// "`symbol` needs a file".
Error missing_file(std::string_view symbol);

}  // namespace sonde
