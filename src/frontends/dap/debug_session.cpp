#include "frontends/dap/debug_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "frontends/commands/text_view.h"
#include "session/tensor_names.h"

namespace sonde::dap {
namespace {

const char* reason_for(const Stop& stop, std::optional<Location::Kind> breakpoint) {
  switch (stop.reason) {
    case StopReason::entry:
      return "entry";
    case StopReason::step:
      return "step";
    case StopReason::watch:
      return "data breakpoint";
    case StopReason::breakpoint:
      if (breakpoint == Location::Kind::address) return "instruction breakpoint";
      if (stop.frame.thread.kernel || breakpoint != Location::Kind::function) return "breakpoint";
      return "function breakpoint";
    case StopReason::exception:
    case StopReason::signal:
    case StopReason::fault:
    case StopReason::runtime_error:
      return "exception";
    case StopReason::pause:
    case StopReason::hang:
      break;
  }
  return "pause";
}

}  // namespace

DebugSession::DebugSession(EventLoop& loop, Inbox& inbox, Outbox& outbox, const Client& client)
    : loop_(loop),
      client_(client),
      inbox_(inbox),
      outbox_(outbox),
      children_(loop, inbox, outbox),
      sources_(client),
      breakpoints_(outbox, children_, sources_),
      view_(commands::make_text_view(
          {.write = [this](std::string_view text) { console_text_ += text; }})) {
  children_.on_long_lived = [this](ProcessId process) { invite(process); };
  children_.on_settled = [this](ProcessId process) { show_process(process); };
}

DebugSession::~DebugSession() {
  close_quietly();
}

void DebugSession::close_quietly() noexcept {
  try {
    close();
  } catch (...) {
    // The editor has gone, so there is nobody to tell.
  }
}

void DebugSession::open(Hooks hooks) {
  const std::vector<Breakpoint> earlier =
      session_ ? session_->breakpoints() : std::vector<Breakpoint>();
  // If a core can't be opened, the last session stays.
  std::unique_ptr<Session> next = hooks.make_session(loop_, *this);
  close();
  terminating_ = false;
  memory_views_.clear();
  hooks_ = std::move(hooks);
  session_ = std::move(next);
  console_ = std::make_unique<commands::Console>(*session_, stops_, *view_);
  inbox_.set_interrupt([session = session_.get()] { session->cancel(); });
  breakpoints_.carry_over(*session_, earlier);
}

void DebugSession::close() {
  inbox_.set_interrupt({});
  forget_stops();
  children_.end_all();
  continuations_.clear();
  console_.reset();
  session_.reset();
}

void DebugSession::forget_stops() {
  stops_.clear();
  references_.clear();
}

void DebugSession::terminate() {
  forget_stops();
  terminating_ = true;
  session_->terminate();
}

void DebugSession::note_memory_read(const std::string& reference, std::int64_t end) {
  if (client_.takes_memory_events)
    memory_views_[reference] = std::max(memory_views_[reference], end);
}

void DebugSession::invalidate_values(Outbox& outbox) {
  if (client_.takes_invalidated)
    outbox.event("invalidated", {{"areas", Json::array({"variables"})}});
  // A view that is still open reads again, and so comes back.
  for (const auto& [reference, end] : std::exchange(memory_views_, {}))
    outbox.event("memory", {{"memoryReference", reference}, {"offset", 0}, {"count", end}});
}

void DebugSession::select_for_console(const NumberedFrame& frame) {
  // Another process's stop takes the focus too.
  const std::optional<FrameRef> focus = stops_.focus();
  if (std::exchange(selected_frame_, frame.id) != frame.id || !focus ||
      children_.owner_of(focus->thread.process) != children_.owner_of(frame.place.thread.process)) {
    stops_.set_focus(frame.place);
  }
}

bool DebugSession::note_running(ProcessId process, StepContinuation continuation) {
  stops_.remove(process);
  references_.close(process);
  continuations_[process] = std::move(continuation);
  const auto is_shown_with_it = [&](ProcessId other) {
    return children_.owner_of(other) == children_.owner_of(process);
  };
  if (stops_.current(is_shown_with_it) == nullptr) return true;
  for (const ThreadInfo& thread : session_->threads(process)) {
    tell(process, "continued", {{"threadId", thread.id}, {"allThreadsContinued", false}});
  }
  return false;
}

void DebugSession::catch_up_with_console() {
  for (const ProcessId process : references_.processes()) {
    if (stops_.of(process) != nullptr || !note_running(process)) continue;
    tell(process, "continued", {{"threadId", process}, {"allThreadsContinued", true}});
  }
}

void DebugSession::tell(ProcessId process, const char* event, Json body) {
  if (Outbox* outbox = children_.outbox_of(process)) outbox->event(event, std::move(body));
}

void DebugSession::invite(ProcessId process) {
  if (children_.outbox_of(process) != nullptr) return;
  for (const ProcessInfo& each : session_->processes()) {
    if (each.id == process) children_.invite(each);
  }
}

void DebugSession::show_process(ProcessId process) {
  tell(process, "thread", {{"reason", "started"}, {"threadId", process}});
  if (const Stop* stop = stops_.of(process)) show_stop(*stop);
}

// A stop that comes before the editor has opened its process's session is shown by `show_process`.
void DebugSession::show_stop(const Stop& stop) {
  Outbox* outbox = children_.outbox_of(stop.frame.thread.process);
  if (outbox == nullptr) return invite(stop.frame.thread.process);
  if (!stop.description.empty()) outbox->say(stop.description);
  announce(stop);
}

void DebugSession::refocus(const ThreadRef& thread, const char* reason) {
  if (stops_.of(thread.process) != nullptr)
    refocus(FrameRef{thread, first_shown(session_->stack(thread))}, reason);
}

void DebugSession::refocus(const FrameRef& frame, const char* reason) {
  const ThreadRef& thread = frame.thread;
  const Stop* current = stops_.of(thread.process);
  if (current == nullptr) return;
  Stop stop = *current;
  stop.frame = frame;
  // While Neovim takes one thread for stopped, it resumes any other that it is told has stopped.
  tell(thread.process, "continued",
       {{"threadId", references_.shown_frame(thread.process)->thread.thread},
        {"allThreadsContinued", false}});
  references_.open(frame);
  stops_.set_focus(frame);
  // At a breakpoint or a step, VS Code selects the innermost frame even if that is played down.
  const bool is_innermost = frame.index <= first_shown(session_->stack(thread));
  if (!is_innermost && (stop.reason == StopReason::breakpoint || stop.reason == StopReason::step))
    reason = "frame change";
  announce(stop, reason);
}

bool DebugSession::continues_step(const Stop& stop) {
  const ProcessId process = stop.frame.thread.process;
  StepContinuation continuation = std::exchange(continuations_[process], {});
  try {
    if (!continuation || stop.reason != StopReason::step || !continuation(stop)) return false;
  } catch (const Error& error) {
    on_error(error.what());
    return false;
  }
  stops_.remove(process);
  continuations_[process] = std::move(continuation);
  return true;
}

bool DebugSession::runs_script(const Stop& stop) {
  take_console_text();
  const bool has_resumed = console_->run_script_at(stop);
  std::string text = take_console_text();
  if (text.empty()) return has_resumed;
  text.pop_back();
  hooks_.flush_output();
  outbox_.say(text);
  return has_resumed;
}

void DebugSession::on_stop(const Stop& told) {
  Stop stop = told;
  name_tensor(*session_, stop);
  console_->note_stop(stop);
  stops_.add(stop);
  stops_.set_focus(stop.frame);
  if (continues_step(stop)) return;
  if (hooks_.before_stop(stop)) return stops_.remove(stop.frame.thread.process);
  if (runs_script(stop)) return;
  references_.open(stop.frame);
  hooks_.flush_output();
  update_feeds();
  show_stop(stop);
}

void DebugSession::announce(const Stop& stop, const char* reason) {
  const auto kind =
      stop.breakpoints.empty() ? std::nullopt : breakpoints_.kind_of(stop.breakpoints.front());
  const ProcessId owner = children_.owner_of(stop.frame.thread.process);
  const bool all =
      owner != 0 || std::ranges::all_of(session_->processes(), [this](const ProcessInfo& process) {
        return children_.owner_of(process.id) != 0 || stops_.of(process.id) != nullptr;
      });
  Json body = {{"reason", reason != nullptr ? reason : reason_for(stop, kind)},
               {"threadId", stop.frame.thread.thread},
               {"allThreadsStopped", all}};
  if (!stop.breakpoints.empty() && reason == nullptr)
    body["hitBreakpointIds"] = breakpoints_.ids_of(stop.breakpoints);
  if (!stop.description.empty()) body["text"] = stop.description;
  tell(stop.frame.thread.process, "stopped", std::move(body));
}

void DebugSession::on_exit(const Exit& exit) {
  forget_stops();
  hooks_.flush_output();
  for (const Breakpoint& breakpoint : session_->breakpoints()) {
    if (breakpoint.ever_bound || breakpoint.why_pending.empty() ||
        is_filter(breakpoint.request.location))
      continue;
    outbox_.say(fmt::format("The breakpoint at {} never bound: {}",
                            to_string(breakpoint.request.location), breakpoint.why_pending));
  }
  if (exit.signal != 0) {
    if (!terminating_ || exit.signal != SIGKILL)
      outbox_.say(fmt::format("The program was ended by {}.", signal_name(exit.signal)));
  } else if (exit.code != 0) {
    outbox_.say(fmt::format("The program exited with status {}.", exit.code));
  }
  hooks_.on_end(exit.code);
}

void DebugSession::on_failure(const std::string& message, int code) {
  forget_stops();
  hooks_.flush_output();
  outbox_.say(message, "important");
  hooks_.on_end(code);
}

void DebugSession::on_breakpoint_changed(const Breakpoint& breakpoint) {
  breakpoints_.note_changed(breakpoint);
}

void DebugSession::on_breakpoint_removed(BreakpointId id) {
  breakpoints_.note_removed(id);
}

void DebugSession::on_log(BreakpointId /*id*/, const std::string& message) {
  hooks_.flush_output();
  outbox_.say(message);
}

void DebugSession::on_notice(const std::string& message) {
  outbox_.say(message);
}

void DebugSession::on_error(const std::string& message) {
  outbox_.say(message, "stderr");
}

void DebugSession::on_process(ProcessId id, bool alive) {
  if (alive) children_.note_start(id);
  tell(id, "thread", {{"reason", alive ? "started" : "exited"}, {"threadId", id}});
  if (alive) return;
  stops_.remove(id);
  references_.close(id);
  continuations_.erase(id);
  children_.end(id);
}

Json DebugSession::list(Feed feed) {
  Json items = Json::array();
  if (feed == Feed::sources) {
    for (const std::string& file : session_->source_files()) {
      items.push_back(sources_.describe(file));
    }
    return items;
  }
  std::set<std::string> seen;
  for (const ProcessInfo& process : session_->processes()) {
    for (const Library& library : session_->libraries(process.id)) {
      if (!seen.insert(library.path).second) continue;
      items.push_back(
          {{"id", library.path},
           {"name", base_name(library.path)},
           {"path", library.path},
           {"addressRange", memory_reference(library.start)},
           {"symbolStatus", library.has_debug_info ? "Debug information" : "Symbols only"}});
    }
  }
  return items;
}

Json DebugSession::subscribe(Feed feed) {
  Json items = list(feed);
  feeds_[feed] = std::set<Json>(items.begin(), items.end());
  return items;
}

void DebugSession::update_feeds() {
  for (auto& [feed, known] : feeds_) {
    const bool modules = feed == Feed::modules;
    const auto report = [&](const std::set<Json>& items, const std::set<Json>& but,
                            const char* reason) {
      for (const Json& item : items) {
        if (but.contains(item)) continue;
        outbox_.event(modules ? "module" : "loadedSource",
                      {{"reason", reason}, {modules ? "module" : "source", item}});
      }
    };
    const std::set<Json> before = known;
    subscribe(feed);
    report(before, known, "removed");
    report(known, before, "new");
  }
}

}  // namespace sonde::dap
