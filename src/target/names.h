#pragma once

#include <string>
#include <string_view>

namespace sonde {

// What a person calls the function behind a symbol: "ns::f<int>", with no return type,
// parameters, anonymous namespace or clone suffix.
std::string function_name(std::string_view symbol);

// "ns::f<int>" gives "f".
std::string_view unqualified_name(std::string_view name);

// Template arguments count only if `pattern` has some. Unless `whole`, the pattern may leave out
// leading scopes.
bool name_matches(std::string_view name, std::string_view pattern, bool whole);

}  // namespace sonde
