#pragma once

#include <optional>
#include <string>

#include "inferior/code_runner.h"
#include "inferior/inferior.h"
#include "values/shown.h"

namespace sonde {

// Has the agent run `source` in the thread's Python frame at `depth`. Nothing if Python can't
// safely run there. `expression` evaluates to the result again, or is empty.
std::optional<values::Shown> evaluate_in_python(Inferior& inferior, CodeRunner& runner,
                                                const values::Scene& scene, const ThreadRef& thread,
                                                int depth, const std::string& source,
                                                const std::string& expression);

}  // namespace sonde
