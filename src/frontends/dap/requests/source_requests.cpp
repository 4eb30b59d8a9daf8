#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

// What notebooks, doctests and code generators leave for tracebacks.
std::optional<std::string> text_kept_by_python(const Call& call, const std::string& file) {
  const std::optional<FrameRef> frame = call.references().python_frame_in(file);
  std::string text = frame ? call.session().source(*frame) : "";
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

Json source(const Call& call) {
  Sources& sources = call.sources();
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
  return {{"sources", call.debug_session.subscribe(DebugSession::Feed::sources)}};
}

Json modules(const Call& call) {
  const Json all = call.debug_session.subscribe(DebugSession::Feed::modules);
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
