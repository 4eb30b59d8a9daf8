// Sonde's own functions, such as `$stats(weights)`. They can be evaluated in a frame of any
// language, so every front end has them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "values/shown.h"

namespace sonde {

using Look = std::function<values::Shown(const std::string& expression)>;

// Nothing if the expression is not a call of one.
std::optional<std::string> call_value_function(std::string_view expression,
                                               const values::Scene& scene, const Look& look,
                                               bool may_have_effects);

// Of `$whatis(EXPRESSION)`, whose value has the expression's type. Only Python is evaluated for it.
std::optional<std::string> argument_of_whatis(std::string_view expression);

}  // namespace sonde
