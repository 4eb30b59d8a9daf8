// Sonde's own requests, for an editor's view of an array. docs/editors.md describes them.
#include <fmt/format.h>

#include "base/error.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

// The function takes a line of numbers, and then the expression.
Json look_at_array(const Call& call, const char* function, std::vector<std::size_t> numbers) {
  const Json index = call.arguments.json().value("index", Json::array());
  for (const Json& item : index.is_array() ? index : Json::array({nullptr})) {
    if (!item.is_number_unsigned()) throw Error(ErrorCode::usage, "\"index\" must be like [0, 2]");
    numbers.push_back(item.get<std::size_t>());
  }
  const std::string text = fmt::format("${}({}\n{})", function, fmt::join(numbers, " "),
                                       call.arguments.text("expression"));
  return Json::parse(call.session().evaluate(call.frame_or_top().place, text, true).text);
}

Json picture(const Call& call) {
  return look_at_array(call, "picture", {});
}

Json cells(const Call& call) {
  const Arguments& arguments = call.arguments;
  return look_at_array(call, "cells",
                       {arguments.size("row"), arguments.size("column"), arguments.size("rows"),
                        arguments.size("columns")});
}

}  // namespace

Handlers plot_handlers() {
  return {
      {"sonde/picture", Needs::program, picture},
      {"sonde/cells", Needs::program, cells},
  };
}

}  // namespace sonde::dap
