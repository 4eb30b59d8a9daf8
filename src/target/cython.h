// The way back from the C that Cython has written to the .pyx lines that it came from. Cython
// records that in comments, so the C file must still be there.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

class CythonMap {
 public:
  struct Place {
    const std::string* file = nullptr;  // null for Cython's own code
    int line = 0;
    // Not the line of the `def`, to which Cython gives a function's set-up and clean-up.
    bool in_body = false;
  };

  // Null unless Cython wrote the file. `folder` is where it was compiled.
  static std::unique_ptr<CythonMap> read(const std::string& c_file, const std::string& folder);
  // Whether a file of this name could be the source of such C.
  static bool is_source(std::string_view name);

  [[nodiscard]] Place place_of(int c_line) const;
  // As a Python traceback has it, "module.Class.method". Empty if it isn't one of the user's.
  [[nodiscard]] std::string function_named(std::string_view c_name) const;

 private:
  class Parser;

  std::map<std::string, std::string, std::less<>> files_;  // by the name in the comments
  std::vector<Place> places_;                              // by C line, from 0
  std::map<std::string, std::string, std::less<>> functions_;
};

// Cython's name for a local variable, and the reverse, which is empty for its own temporaries.
std::string cython_variable(std::string_view name);
std::string_view cython_source_variable(std::string_view c_name);

}  // namespace sonde
