#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "frontends/dap/call_sites.h"
#include "frontends/dap/columns.h"
#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {
namespace {

NumberedFrame top_frame(const Call& call) {
  return call.references().top(call.session(), call.arguments.integer("threadId"));
}

Json resume(const Call& call) {
  Session& session = call.session();
  References& references = call.references();
  ProcessId process = references.find_thread(session, call.arguments.integer("threadId")).process;
  if (references.shown_frame(process) == nullptr) process = call.shown_frame().thread.process;
  session.resume(process);
  return {{"allThreadsContinued", call.debug_session.note_running(process)}};
}

Json step(const Call& call, StepKind by_line, StepKind by_instruction,
          DebugSession::StepContinuation continuation = {}) {
  const NumberedFrame top = top_frame(call);
  // The disassembly view asks for instructions even when the frame has none.
  const bool instruction = call.arguments.text("granularity", "line") == "instruction" &&
                           top.frame.kind != FrameKind::python;
  call.session().step(top.place, instruction ? by_instruction : by_line, 0);
  call.debug_session.note_running(top.place.thread.process, std::move(continuation));
  return {};
}

std::string source_line(const Call& call, const Frame& frame) {
  const std::string text = read_file(call.sources().on_disk(frame.file)).value_or("");
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto index = static_cast<std::size_t>(frame.line - 1);
  return index < lines.size() ? std::string(lines[index]) : "";
}

// Steps into one call of a line, by stepping out of the others as it meets them. A function that
// no call of the line names might be the target under another name, so the step ends there.
class TargetedStep {
 public:
  TargetedStep(Session& session, const NumberedFrame& origin, const std::vector<CallSite>& sites,
               std::size_t target)
      : session_(&session),
        line_(origin.frame.line),
        depth_(session.stack(origin.place.thread).size() - origin.place.index) {
    for (std::size_t i = 0; i < sites.size(); ++i) {
      if (i < target || (i > target && sites[i].name != sites[target].name)) {
        others_.push_back(sites[i].name);
      }
    }
  }

  bool operator()(const Stop& stop) {
    const std::vector<Frame> frames = session_->stack(stop.frame.thread);
    const Frame& here = frames.at(stop.frame.index);
    const std::size_t depth = frames.size() - stop.frame.index;
    if (depth <= depth_) {
      if (!std::exchange(leaving_, false) || depth < depth_ || here.line != line_) return false;
      session_->step(stop.frame, StepKind::into, 0);
      return true;
    }
    const auto other = std::ranges::find_if(
        others_, [&](const std::string& name) { return is_entered_by(here.function, name); });
    if (other == others_.end()) return false;
    others_.erase(other);
    leaving_ = true;
    session_->step(stop.frame, StepKind::out, 0);
    return true;
  }

 private:
  Session* session_;
  int line_;
  std::size_t depth_;  // counted from the outermost frame
  std::vector<std::string> others_;
  bool leaving_ = false;
};

// Whether the call surely enters a function of its own name, unlike `model(x)`, a call through a
// pointer, or one of an extension's functions.
bool names_a_function(Session& session, const NumberedFrame& frame, const CallSite& site) {
  if (frame.frame.kind != FrameKind::python) {
    const std::vector<std::string> known = session.function_names(site.name);
    return std::ranges::find(known, site.name) != known.end();
  }
  try {
    const Value callee = session.evaluate(frame.place, site.path, false);
    return (callee.type == "function" || callee.type == "method") &&
           (contains(callee.text, " " + site.name + " ") ||
            contains(callee.text, "." + site.name + " "));
  } catch (const Error&) {
    return false;
  }
}

Json step_in_targets(const Call& call) {
  const Frame frame = call.references().frame(call.arguments.integer("frameId")).frame;
  const std::string line = source_line(call, frame);
  const int row = call.sources().to_editor(frame.line);
  Json targets = Json::array();
  for (const CallSite& site : find_call_sites(line, frame.kind == FrameKind::python)) {
    const auto column = utf16_length(line.substr(0, site.offset)) + call.client.first_column;
    targets.push_back({{"id", targets.size() + 1},
                       {"label", site.name},
                       {"line", row},
                       {"column", column},
                       {"endLine", row},
                       {"endColumn", column + utf16_length(site.name)}});
  }
  return {{"targets", std::move(targets)}};
}

Json step_in(const Call& call) {
  DebugSession::StepContinuation continuation;
  if (const std::size_t target = call.arguments.size("targetId"); target > 0) {
    const NumberedFrame top = top_frame(call);
    const auto sites =
        find_call_sites(source_line(call, top.frame), top.frame.kind == FrameKind::python);
    if (target > sites.size()) throw Error(ErrorCode::usage, "this line has no such call");
    Session& session = call.session();
    const CallSite& site = sites[target - 1];
    if (&*std::ranges::find(sites, site.name, &CallSite::name) == &site &&
        names_a_function(session, top, site)) {
      session.step_into(top.place, site.name);
      call.debug_session.note_running(top.place.thread.process);
      return {};
    }
    continuation = TargetedStep(session, top, sites, target - 1);
  }
  return step(call, StepKind::into, StepKind::instruction, std::move(continuation));
}

Json next(const Call& call) {
  return step(call, StepKind::over, StepKind::instruction_over);
}

Json step_out(const Call& call) {
  return step(call, StepKind::out, StepKind::out);
}

Json go_back(const Call& call, ReverseKind kind) {
  const FrameRef top = top_frame(call).place;
  call.session().go_back({top, kind});
  call.debug_session.note_running(top.thread.process);
  return {};
}

Json step_back(const Call& call) {
  return go_back(call, ReverseKind::next);
}

Json reverse_continue(const Call& call) {
  return go_back(call, ReverseKind::resume);
}

// A target's id is its line. Whether the frame can go there shows when it is tried.
Json goto_targets(const Call& call) {
  Sources& sources = call.sources();
  const Frame top = call.frame_or_top().frame;
  if (top.kind != FrameKind::python) {
    throw Error(ErrorCode::wrong_state, "only a Python frame can jump");
  }
  if (real_path(sources.file_of(call.arguments.object("source"))) != real_path(top.file)) {
    throw Error(ErrorCode::usage, top.function + " can jump only to one of its own lines");
  }
  const int line = std::clamp(call.arguments.integer("line"), 0, INT_MAX - 1);
  const Json target = {
      {"id", sources.from_editor(line)}, {"label", "line " + std::to_string(line)}, {"line", line}};
  return {{"targets", Json::array({target})}};
}

Json go_to(const Call& call) {
  const NumberedFrame top = top_frame(call);
  call.debug_session.stops().set_focus(top.place);
  call.debug_session.console().execute("jump " +
                                       std::to_string(call.arguments.integer("targetId")));
  call.outbox.respond(call.header);
  call.debug_session.refocus(top.place.thread, "goto");
  return answered_later();
}

Json pause(const Call& call) {
  Session& session = call.session();
  References& references = call.references();
  const int thread = call.arguments.integer("threadId", 0);
  ProcessId process = call.child ? call.child->process : 0;
  try {
    process = references.find_thread(session, thread).process;
  } catch (const Error&) {
    // The editor's list of a running program's threads is old, but it means that program.
    if (call.current_stop() != nullptr) throw;
  }
  if (references.shown_frame(process) == nullptr) session.pause(process);
  return {};
}

}  // namespace

Handlers running_handlers() {
  return {
      {"continue", Needs::program, resume},
      {"next", Needs::program, next, {"supportsSteppingGranularity"}},
      {"stepIn", Needs::program, step_in},
      {"stepInTargets", Needs::program, step_in_targets, {"supportsStepInTargetsRequest"}},
      {"stepOut", Needs::program, step_out},
      {"stepBack", Needs::program, step_back, {"supportsStepBack"}},
      {"reverseContinue", Needs::program, reverse_continue},
      {"gotoTargets", Needs::program, goto_targets, {"supportsGotoTargetsRequest"}},
      {"goto", Needs::program, go_to},
      {"pause", Needs::program, pause},
  };
}

}  // namespace sonde::dap
