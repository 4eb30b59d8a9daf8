#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "dap/requests/handlers.h"

namespace sonde::dap {
namespace {

// What notebooks, doctests and code generators leave for tracebacks, and what `python -c` ran.
std::optional<std::string> text_kept_by_python(const Call& call, const std::string& file) {
  Session& session = call.debuggee.session();
  Stops& stops = call.debuggee.stops();
  const Stop* stop = stops.latest();
  if (stop == nullptr) return std::nullopt;
  const NumberedStack& stack = stops.stack(session, stop->frame.thread.thread);
  const auto python = std::ranges::find(stack.frames, FrameKind::python, &Frame::kind);
  if (python == stack.frames.end()) return std::nullopt;
  const FrameRef frame{stack.thread, static_cast<std::size_t>(python - stack.frames.begin())};
  const std::string lines = fmt::format(
      "''.join(getattr(__import__('sys').modules.get('linecache'), 'cache', {{}})"
      ".get({}, ((),) * 3)[2]).encode('utf-8', 'replace')",
      Json(file).dump(-1, ' ', false, Json::error_handler_t::replace));
  // A value's text is cut short, so it comes in pieces, as numbers that need no unquoting.
  constexpr std::size_t piece = 64;
  const Value pieces = session.evaluate(
      frame,
      fmt::format(
          "(lambda text: [text[at:at + {0}].hex() for at in range(0, len(text), {0})])({1})", piece,
          lines),
      true);
  if (pieces.handle == 0 || pieces.child_count == 0) return std::nullopt;
  std::string text;
  for (const Variable& item : session.children(pieces.handle, 0, pieces.child_count)) {
    const std::string& quoted = item.value.text;
    for (std::size_t at = 1; at + 2 < quoted.size(); at += 2) {
      text += static_cast<char>(parse_hex(quoted.substr(at, 2)).value_or('?'));
    }
  }
  return text;
}

Json source(const Call& call) {
  Sources& sources = call.debuggee.sources();
  const bool by_number = call.arguments.integer("sourceReference", 0) != 0;
  const std::string file =
      sources.file_of(by_number ? call.arguments : call.arguments.object("source"));
  const std::string path = sources.on_disk(file);
  std::optional<std::string> text;
  if (path.starts_with('/') && is_regular_file(path)) text = read_file(path);
  if (!text && file == "<string>") text = call.lifecycle.entry().request.code;
  if (!text) text = text_kept_by_python(call, file);
  if (!text) {
    throw Error(ErrorCode::usage, fmt::format("the source of {} is not available", file),
                file.starts_with('/') ? "If it has moved, say where with \"sourceFileMap\"."
                                      : "Python did not keep the text that it compiled.");
  }
  Json body = {{"content", *text}};
  if (!file.starts_with('/')) body["mimeType"] = "text/x-python";
  return body;
}

Json loaded_sources(const Call& call) {
  return {{"sources", call.debuggee.subscribe(Debuggee::Feed::sources)}};
}

Json modules(const Call& call) {
  const Json all = call.debuggee.subscribe(Debuggee::Feed::modules);
  const std::size_t count = call.arguments.size("moduleCount");
  Json page = Json::array();
  for (std::size_t i = call.arguments.size("startModule"); i < all.size(); ++i) {
    if (count == 0 || page.size() < count) page.push_back(all[i]);
  }
  return {{"modules", std::move(page)}, {"totalModules", all.size()}};
}

}  // namespace

Handlers source_handlers() {
  return {
      {"source", Needs::session, source},
      {"loadedSources", Needs::session, loaded_sources, {"supportsLoadedSourcesRequest"}},
      {"modules", Needs::session, modules, {"supportsModulesRequest"}},
  };
}

}  // namespace sonde::dap
