#include "backend/native_frame.h"

#include "base/text.h"

namespace sonde {
namespace {

bool calls(std::string_view expression) {
  for (std::size_t i = expression.find('('); i != std::string_view::npos;
       i = expression.find('(', i + 1)) {
    const std::string_view before = trim(expression.substr(0, i));
    const bool named = !before.empty() && is_in_word(before.back());
    if (named && !before.ends_with("sizeof")) return true;
  }
  return false;
}

}  // namespace

bool assigns(std::string_view expression) {
  for (std::size_t i = expression.find('='); i != std::string_view::npos;
       i = expression.find('=', i + 1)) {
    const std::string_view before = expression.substr(0, i);
    const bool compares =
        expression.substr(i).starts_with("==") || (i > 0 && contains("=!<>", before.substr(i - 1)));
    if (!compares || before.ends_with("<<") || before.ends_with(">>")) return true;
  }
  return contains(expression, "++") || contains(expression, "--");
}

bool may_have_effects(std::string_view expression) {
  return assigns(expression) || calls(expression);
}

}  // namespace sonde
