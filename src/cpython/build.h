// Which CPython a module holds, and where its roots are.
#pragma once

#include <string>

#include "cpython/interpreter.h"
#include "cpython/layout.h"

namespace sonde::cpython {

struct Build {
  Layout layout;
  std::string version;
  Address runtime = 0;         // _PyRuntime, where there is one
  Address interpreters = 0;    // holds the first PyInterpreterState
  Address current_thread = 0;  // holds the state of the GIL's owner, where there is no runtime
  int character_size = 4;      // of text that has only one width
};

// Throws ErrorCode::unsupported if no known layout fits.
Build identify_build(const Memory& memory, const Interpreter::SymbolLookup& symbols,
                     const std::string& module_path);

}  // namespace sonde::cpython
