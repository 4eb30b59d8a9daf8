// `catch raise` in compiled Cython, which the interpreter sees only once the function has returned.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inferior/code_runner.h"
#include "inferior/inferior.h"

namespace sonde {

// Where the module's functions add themselves to a traceback, with their variables still alive.
// None unless the user has built it.
std::vector<Address> cython_raise_sites(Module& module);

struct CythonRaise {
  std::string description;
  InlinePosition position;  // of the line that raised it
};

// At such a site. Nothing if the exception is not wanted, or has already stopped in a callee.
std::optional<CythonRaise> examine_cython_raise(const Location& location, Inferior& inferior,
                                                CodeRunner& runner, const ThreadRef& thread);

}  // namespace sonde
