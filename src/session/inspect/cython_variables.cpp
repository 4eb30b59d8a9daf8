#include "session/inspect/cython_variables.h"

#include <algorithm>
#include <cctype>

#include "target/cython.h"

namespace sonde {

std::vector<values::Shown> as_in_cython(std::vector<values::Shown> locals) {
  for (values::Shown& each : locals) each.name = std::string(cython_source_variable(each.name));
  std::erase_if(locals, [](const values::Shown& each) { return each.name.empty(); });
  return locals;
}

std::string as_in_c(const std::string& expression, const std::vector<values::Shown>& locals) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::string result;
  for (auto at = expression.begin(); at != expression.end();) {
    const auto end = in_name(*at) ? std::find_if_not(at, expression.end(), in_name) : at + 1;
    const std::string word(at, end);
    const bool is_member = result.ends_with('.') || result.ends_with("->");
    const bool is_local = std::ranges::count(locals, word, &values::Shown::name) > 0;
    result += is_local && !is_member ? cython_variable(word) : word;
    at = end;
  }
  return result;
}

}  // namespace sonde
