#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "frontends/dap/requests/handlers.h"
#include "frontends/dap/warps.h"

namespace sonde::dap {
namespace {

constexpr std::size_t most_warps = 32;
// VS Code selects a frame among these only.
constexpr std::ptrdiff_t frames_fetched_at_a_stop = 20;

void add_threads(const Call& call, const ProcessInfo& process, bool name_process, Json& list) {
  Session& session = call.session();
  References& references = call.references();
  const std::string suffix = !name_process ? ""
                             : process.is_rank
                                 ? fmt::format(" in rank {}", process.rank.value_or(0))
                                 : fmt::format(" in process {}", process.id);
  const FrameRef* shown = references.shown_frame(process.id);
  const ThreadRef focus = shown != nullptr ? shown->thread : ThreadRef{};
  if (focus.kernel) {
    list.push_back({{"id", focus.thread}, {"name", name_of(*focus.kernel) + suffix}});
  }
  for (const ThreadInfo& thread : session.threads(process.id)) {
    // The kernel thread has taken this one's number. On a GPU the two have separate stacks.
    const bool is_taken = focus.kernel && thread.id == focus.thread;
    if (is_taken && focus.kernel->launch.device == "cpu") continue;
    const int id = is_taken ? references.number_warp({process.id, thread.id}) : thread.id;
    const std::string name = thread.best_name().empty() ? "Thread" : thread.best_name();
    list.push_back({{"id", id}, {"name", fmt::format("{} [{}]{}", name, thread.id, suffix)}});
  }
  if (!focus.kernel) return;
  for (const KernelThread& first :
       other_stopped_warps(session.kernels(process.id), *focus.kernel, most_warps)) {
    list.push_back(
        {{"id", references.number_warp({process.id, focus.thread, first})},
         {"name", fmt::format("warp {}: {}{}", warp_of(first), name_of(first), suffix)}});
  }
}

Json threads(const Call& call) {
  Json list = Json::array();
  if (call.lifecycle.state() == Lifecycle::State::running) {
    std::vector<ProcessInfo> processes = call.session().processes();
    std::erase_if(processes, [&](const ProcessInfo& each) { return !call.shows(each.id); });
    for (const ProcessInfo& process : processes) {
      add_threads(call, process, processes.size() > 1, list);
    }
  }
  return {{"threads", std::move(list)}};
}

// Editors select the first frame whose source is not played down.
Json describe(Sources& sources, const Client& client, const Frame& frame, int id, bool above_top) {
  Json described = {{"id", id}, {"name", frame.function}, {"line", 0}, {"column", 0}};
  std::string name = frame.function;
  if (!frame.file.empty() && above_top && client.selects_any_source) {
    // It would open this frame, whatever the hint.
    name += fmt::format(" at {}:{}", base_name(frame.file), frame.line);
  } else if (!frame.file.empty()) {
    described["source"] = sources.describe(frame.file);
    described["line"] = sources.to_editor(frame.line);
    described["column"] = client.first_column;
    if (above_top) described["source"]["presentationHint"] = "deemphasize";
  } else if (!frame.library.empty()) {
    name += fmt::format(" in {}", base_name(frame.library));
  }
  if (!frame.caveat.empty()) name += fmt::format(" ({})", frame.caveat);
  described["name"] = name;
  // VS Code keeps one hint for each file, so a callee in its caller's file needs one of its own.
  if (frame.hidden() || frame.file.empty() || above_top) described["presentationHint"] = "subtle";
  if (frame.kind != FrameKind::python) {
    described["instructionPointerReference"] = memory_reference(frame.pc);
    if (!frame.library.empty()) described["moduleId"] = frame.library;
  }
  return described;
}

Json stack_trace(const Call& call) {
  References& references = call.references();
  const NumberedStack& stack = references.stack(call.session(), call.arguments.integer("threadId"));
  const bool all = call.arguments.object("format").flag("includeAll");
  const std::size_t start = call.arguments.size("startFrame");
  const std::size_t levels = call.arguments.size("levels");
  const std::size_t top = references.top_of(stack);
  // After `up` in the console, leaving the callees out is the only way to move some clients.
  const auto callees = std::ranges::count(
      std::span(stack.frames).first(std::min(top, stack.frames.size())), false, &Frame::hidden);
  const bool hides_callees =
      (call.client.selects_any_source || callees >= frames_fetched_at_a_stop) && !all &&
      top != call.debug_session.stops().of(stack.thread.process)->frame.index;
  Json page = Json::array();
  std::size_t total = 0;
  for (std::size_t i = hides_callees ? top : 0; i < stack.frames.size(); ++i) {
    const Frame& frame = stack.frames[i];
    if (frame.hidden() && i != top && !all) continue;
    if (total++ < start || (levels != 0 && page.size() == levels)) continue;
    page.push_back(describe(call.sources(), call.client, frame,
                            stack.first_id + static_cast<int>(i), i < top));
  }
  return {{"stackFrames", std::move(page)}, {"totalFrames", total}};
}

Json exception_info(const Call& call) {
  References& references = call.references();
  const NumberedStack& stack = references.stack(call.session(), call.arguments.integer("threadId"));
  const Stop& stop = *call.debug_session.stops().of(stack.thread.process);
  if (stop.reason != StopReason::exception && stop.reason != StopReason::signal &&
      stop.reason != StopReason::fault && stop.reason != StopReason::runtime_error) {
    throw Error(ErrorCode::wrong_state, "the program did not stop for an exception");
  }
  // "ValueError: too big", or "SIGSEGV: ..."; else it is a sentence.
  std::string type = stop.description.substr(
      0, std::min(stop.description.find(": "), stop.description.find('\n')));
  std::string message = stop.description.substr(std::min(type.size() + 2, stop.description.size()));
  if (contains(type, " ")) {
    type = stop.reason == StopReason::fault ? "kernel fault" : commands::name_of(stop.reason);
    message = stop.description;
  }
  return {{"exceptionId", type},
          {"description", message},
          {"breakMode", stop.breakpoints.empty() ? "unhandled" : "always"},
          {"details", {{"typeName", type}, {"message", message}}}};
}

}  // namespace

Handlers stack_handlers() {
  return {
      {"threads", Needs::nothing, threads},
      {"stackTrace", Needs::program, stack_trace, {"supportsDelayedStackTraceLoading"}},
      {"exceptionInfo", Needs::program, exception_info, {"supportsExceptionInfoRequest"}},
  };
}

}  // namespace sonde::dap
