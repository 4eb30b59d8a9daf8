// Sonde's own requests, for an editor's view of an array. docs/editors.md describes them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

// The function takes a line of numbers, and then the expression.
std::string call_text(const Call& call, const char* function, std::vector<std::size_t> numbers) {
  const Json index = call.arguments.json().value("index", Json::array());
  for (const Json& item : index.is_array() ? index : Json::array({nullptr})) {
    if (!item.is_number_unsigned()) throw Error(ErrorCode::usage, "\"index\" must be like [0, 2]");
    numbers.push_back(item.get<std::size_t>());
  }
  return fmt::format("${}({}\n{})", function, fmt::join(numbers, " "),
                     call.arguments.text("expression"));
}

Json look_at_array(const Call& call, const char* function, std::vector<std::size_t> numbers) {
  const std::string text = call_text(call, function, std::move(numbers));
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

// Without a row, the expression names the element itself.
std::string element_of(const Call& call) {
  if (!call.arguments.json().contains("row")) return call.arguments.text("expression");
  return call_text(call, "cell", {call.arguments.size("row"), call.arguments.size("column")});
}

Json origin(const Call& call) {
  const WriteOrigin found = call.session().origin(call.frame_or_top().place, element_of(call));
  Json frames = Json::array();
  for (const Frame& frame : found.frames) {
    frames.push_back({{"name", frame.function},
                      {"path", call.sources().on_disk(frame.file)},
                      {"line", call.sources().to_editor(frame.line)}});
  }
  return {{"description", found.description},
          {"frames", std::move(frames)},
          {"canGoBack", found.can_go_back}};
}

Json go_to_write(const Call& call) {
  const FrameRef frame = call.frame_or_top().place;
  call.session().go_back({frame, ReverseKind::to_write, element_of(call)});
  call.debug_session.note_running(frame.thread.process);
  return {};
}

}  // namespace

Handlers plot_handlers() {
  return {
      {"sonde/picture", Needs::program, picture},
      {"sonde/cells", Needs::program, cells},
      {"sonde/origin", Needs::program, origin},
      {"sonde/goToWrite", Needs::program, go_to_write},
  };
}

}  // namespace sonde::dap
