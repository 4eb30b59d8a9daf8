#include "inspect/value_functions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "values/arrays/npy.h"
#include "values/arrays/picture.h"
#include "values/arrays/plot.h"
#include "values/arrays/statistics.h"
#include "values/user_formatters.h"

namespace sonde {
namespace {

values::Array array_in(const Look& look, std::string_view expression) {
  const values::Shown shown = look(std::string(expression));
  if (shown.array) return *shown.array;
  if (starts_with_one_of(shown.text, {"<optimized out", "<not "}))
    throw Error(ErrorCode::evaluation, fmt::format("{} is {}", expression, shown.text));
  throw Error(
      ErrorCode::evaluation, fmt::format("{} is not a tensor or an array of numbers", expression),
      shown.address ? fmt::format("Give a pointer its shape: {}@(ROWS, COLUMNS)", expression) : "");
}

// For an editor's panel. A line of numbers comes first: the window or the cell, if any, and then
// the index.
std::string for_panel(std::string_view name, std::string_view argument, const values::Scene& scene,
                      const Look& look) {
  const std::size_t end = argument.find('\n');
  std::vector<std::int64_t> numbers;
  for (const std::string_view word : split(argument.substr(0, end), ' '))
    numbers.push_back(parse_integer(word).value_or(0));
  const values::Array array = array_in(look, argument.substr(end + 1));
  if (name == "$picture") return values::picture_json(scene, array, numbers);
  if (name == "$cell") {
    numbers.resize(std::max<std::size_t>(numbers.size(), 2));
    return fmt::format("{} {}",
                       values::address_of_cell(array, {numbers.begin() + 2, numbers.end()},
                                               numbers[0], numbers[1]),
                       array.element.size);
  }
  numbers.resize(std::max<std::size_t>(numbers.size(), 4));
  return values::cells_json(scene, array, {numbers.begin() + 4, numbers.end()},
                            {numbers[0], numbers[1], numbers[2], numbers[3]});
}

}  // namespace

std::optional<std::string> argument_of_whatis(std::string_view expression) {
  constexpr std::string_view start = "$whatis(";
  if (!expression.starts_with(start) || !expression.ends_with(')')) return std::nullopt;
  return std::string(expression.substr(start.size(), expression.size() - start.size() - 1));
}

std::optional<std::string> call_value_function(std::string_view expression,
                                               const values::Scene& scene, const Look& look,
                                               bool may_have_effects) {
  expression = trim(expression);
  const std::size_t open = expression.find('(');
  if (open == std::string_view::npos || !expression.ends_with(')')) return std::nullopt;
  const std::string_view name = expression.substr(0, open);
  const std::string_view argument = expression.substr(open + 1, expression.size() - open - 2);
  if (name == "$plot") return values::plot(scene, array_in(look, argument));
  if (name == "$histogram") return values::histogram(scene, array_in(look, argument));
  if (name == "$picture" || name == "$cells" || name == "$cell")
    return for_panel(name, argument, scene, look);
  if (name == "$stats") {
    const values::Array array = array_in(look, argument);
    return values::statistics_text(array, values::statistics_of(scene, array));
  }
  if (name == "$formatters" && may_have_effects) {
    const std::size_t count = values::load_formatters(std::string(argument));
    return fmt::format("Loaded {} formatter{}.", count, count == 1 ? "" : "s");
  }
  // The path comes first, and ends at a newline.
  if (name != "$save" || !may_have_effects || !contains(argument, "\n")) return std::nullopt;
  const std::string path(argument.substr(0, argument.find('\n')));
  const values::Array array = array_in(look, argument.substr(path.size() + 1));
  values::save_npy(scene, array, path);
  return fmt::format("Saved {} {} to {}", values::shape_text(array.shape), array.element.name,
                     path);
}

}  // namespace sonde
