// Sonde's own requests, for an editor's view of kernels. docs/editors.md describes them.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "frontends/commands/lanes.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

Json describe(const Launch& launch) {
  return {{"id", launch.id},     {"name", launch.kernel}, {"device", launch.device},
          {"grid", launch.grid}, {"block", launch.block}, {"stream", launch.stream}};
}

Json describe(Sources& sources, const KernelThreadRange& range) {
  Json described = {{"block", range.block},
                    {"first", range.first},
                    {"last", range.last},
                    {"count", range.count},
                    {"state", range.state}};
  if (!range.file.empty()) {
    described["source"] = sources.describe(range.file);
    described["line"] = sources.to_editor(range.line);
  }
  return described;
}

// That of "frameId", or else the one that the editor shows first.
ThreadRef thread_in(const Call& call) {
  return call.arguments.has("frameId") ? call.frame_or_top().place.thread
                                       : call.shown_frame().thread;
}

Json kernels(const Call& call) {
  Session& session = call.session();
  const ThreadRef focus = thread_in(call);
  Json body = {{"kernels", Json::array()}, {"launches", Json::array()}};
  for (const RunningKernel& kernel : session.kernels(focus.process)) {
    Json& described = body["kernels"].emplace_back(describe(kernel.launch));
    described["threads"] = Json::array();
    for (const KernelThreadRange& range : kernel.threads) {
      described["threads"].push_back(describe(call.sources(), range));
    }
  }
  for (const Launch& launch : session.launches(focus.process)) {
    body["launches"].push_back(describe(launch));
  }
  if (focus.kernel) {
    body["focus"] = {{"launch", describe(focus.kernel->launch)},
                     {"block", focus.kernel->block},
                     {"thread", focus.kernel->thread}};
  }
  return body;
}

Coordinates coordinates(const Arguments& arguments, const char* name, Coordinates fallback) {
  if (!arguments.has(name)) return fallback;
  const Json& list = arguments.json()[name];
  const auto fits = [](const Json& item) {
    return item.is_number_unsigned() && item <= UINT32_MAX;
  };
  Coordinates read{};
  if (!list.is_array() || list.empty() || list.size() > read.size() ||
      !std::all_of(list.begin(), list.end(), fits)) {
    throw Error(ErrorCode::usage, fmt::format("\"{}\" must be like [7, 0, 0]", name));
  }
  for (std::size_t i = 0; i < list.size(); ++i) read[i] = list[i].get<std::uint32_t>();
  return read;
}

Json focus(const Call& call) {
  const ThreadRef from = thread_in(call);
  if (!from.kernel) throw Error(ErrorCode::wrong_state, "the program is not stopped in a kernel");
  call.debug_session.refocus(
      call.session().focus(from, coordinates(call.arguments, "block", from.kernel->block),
                           coordinates(call.arguments, "thread", from.kernel->thread)));
  return {};
}

Json lanes(const Call& call) {
  Json list = Json::array();
  for (const commands::Lane& lane : commands::read_lanes(
           call.session(), call.frame_or_top().place, call.arguments.text("expression"),
           {.whole_block = call.arguments.flag("wholeBlock")})) {
    list.push_back({{"thread", lane.thread}, {"value", lane.value.text}});
  }
  return {{"lanes", std::move(list)}};
}

}  // namespace

Handlers kernel_handlers() {
  return {
      {"sonde/kernels", Needs::program, kernels},
      {"sonde/focus", Needs::program, focus},
      {"sonde/lanes", Needs::program, lanes},
  };
}

}  // namespace sonde::dap
