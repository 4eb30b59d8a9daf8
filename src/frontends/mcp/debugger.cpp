#include "frontends/mcp/debugger.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "frontends/commands/json_view.h"
#include "frontends/commands/launch.h"

namespace sonde::mcp {
namespace {

using namespace std::chrono_literals;

// A process that steps may need one that has stopped meanwhile.
constexpr auto time_for_awaited_stop = 2s;
constexpr auto time_to_pause = 30s;

}  // namespace

std::vector<BreakpointRequest> parse_breakpoints(const std::vector<std::string>& texts) {
  constexpr std::string_view prefix = "catch ";
  std::vector<BreakpointRequest> requests;
  requests.reserve(texts.size());
  for (const std::string_view text : texts) {
    requests.push_back(text.starts_with(prefix)
                           ? commands::parse_catch(trim(text.substr(prefix.size())))
                           : commands::parse_breakpoint(text));
  }
  return requests;
}

Debugger::Debugger(EventLoop& loop, Transport& transport)
    : loop_(loop),
      transport_(transport),
      view_(commands::make_json_view([this](std::string_view line) { record(line); })) {}

Debugger::~Debugger() {
  transport_.set_interrupts({});
}

void Debugger::use_session(std::unique_ptr<Session> session) {
  transport_.set_interrupts({});
  stops_.clear();
  console_.reset();
  session_ = std::move(session);
  state_ = State::idle;
  if (session_) console_ = std::make_unique<commands::Console>(*session_, stops_, *view_);
}

Session& Debugger::session() {
  if (!session_ || state_ == State::ended) use_session(Session::create(loop_, *this));
  return *session_;
}

void Debugger::require_program() const {
  if (state_ == State::active) return;
  throw Error(ErrorCode::wrong_state,
              state_ == State::ended ? "the program has ended" : "no program is being debugged",
              "Call `launch`, `attach` or `open_core`.");
}

Answer Debugger::start(const LaunchEntry& entry, const std::string& input, TimeLimit limit) {
  if (state_ == State::active) {
    throw Error(ErrorCode::wrong_state, "a program is being debugged already", "Call `end` first.");
  }
  Request request = entry.request;
  const std::vector<BreakpointRequest> breakpoints = parse_breakpoints(request.breakpoints);
  const std::vector<Breakpoint> earlier = session().breakpoints();
  // On a pipe, what the program printed before a stop would not show yet.
  request.environment.insert(request.environment.begin(), {"PYTHONUNBUFFERED", "1"});
  const bool launches = !entry.core && entry.attach_to == 0;
  Program program = launches ? commands::program_for(request, current_environment()) : Program();
  if (const auto& core = entry.core)
    use_session(Session::open_core(loop_, *this, {core->path, core->sysroot}, core->gpu_core));
  try {
    for (const BreakpointRequest& each : breakpoints) session().add_breakpoint(each, std::nullopt);
    session().configure_attach(commands::debug_options_for(request));
    if (launches) {
      output_ = std::make_unique<OutputTail>(input);
      program.streams = output_->streams();
      program.own_session = true;
    }
    program_ = launches ? session().launch(program) : session().attach(entry.attach_to);
  } catch (const Error&) {
    // The next try still has what `set_breakpoints` gave.
    use_session(nullptr);
    for (const Breakpoint& each : earlier) session().add_breakpoint(each.request, std::nullopt);
    throw;
  }
  state_ = State::active;
  Transport::Interrupts interrupts{[session = session_.get()] { session->cancel(); }};
  if (launches) interrupts.kill = [group = program_] { kill(-group, SIGKILL); };
  transport_.set_interrupts(std::move(interrupts));
  return wait(limit, launches ? 0 : program_);
}

Answer Debugger::execute(const std::string& line, TimeLimit limit) {
  using enum commands::Outcome::Kind;
  // The program may have ended since the last call, which the caller has yet to hear.
  if (std::ranges::any_of(events_, [](const Json& each) { return each["event"] == "exit"; }))
    return report(nullptr);
  require_program();
  transport_.set_time_limit(limit.length);
  commands::Outcome outcome = console_->execute(line);
  // A statement of several lines comes in one call.
  while (console_->is_in_block()) console_->end_block();
  transport_.set_time_limit(std::nullopt);
  if (outcome.kind == quit || outcome.kind == detached) return end();
  if (outcome.kind == restart)
    throw Error(ErrorCode::usage, "`restart` is not for this client", "Call `end`, then `launch`.");
  if (!outcome.awaited.empty()) {
    const auto has_stopped = [this](ProcessId process) { return stops_.of(process) != nullptr; };
    const auto all_have = [&] {
      return state_ != State::active || std::ranges::all_of(outcome.awaited, has_stopped);
    };
    if (!run_until(all_have, limit.length)) limit.length = {};
  } else if (outcome.kind == done || outcome.kind == background) {
    return {};
  }
  const ProcessId awaited = outcome.kind == running ? 0 : outcome.process;
  const auto deadline = std::chrono::steady_clock::now() + limit.length;
  const auto has_stepped = [&] {
    const Stop* stop = stops_.of(awaited);
    return stop != nullptr && stop->reason == StopReason::step;
  };
  for (int left = outcome.repeats; left > 0; --left) {
    run_until([this] { return state_ != State::active || stops_.current() != nullptr; },
              limit.length);
    limit.length =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (!has_stepped()) break;
    stops_.set_focus(stops_.of(awaited)->frame);
    console_->execute(outcome.again);
  }
  return wait(limit, awaited);
}

bool Debugger::run_until(const std::function<bool()>& done, std::chrono::milliseconds limit) {
  bool expired = false;
  const auto timer = loop_.after(limit, [&] { expired = true; });
  const auto is_over = [&] { return done() || expired || transport_.abandoned(); };
  while (!is_over()) {
    try {
      loop_.run_until(is_over);
    } catch (const Error& error) {
      on_error(error.what());
    }
  }
  return done();
}

Answer Debugger::wait(TimeLimit limit, ProcessId awaited) {
  if (state_ == State::idle) require_program();
  const auto has_outcome = [this] {
    return state_ != State::active || stops_.current() != nullptr;
  };
  const bool timed_out = !run_until(has_outcome, limit.length) && !transport_.abandoned();
  if (timed_out && limit.pauses) {
    session_->pause(awaited);
    run_until(has_outcome, time_to_pause);
  } else if (!timed_out && awaited != 0) {
    run_until([&] { return state_ != State::active || stops_.of(awaited) != nullptr; },
              time_for_awaited_stop);
  }
  // The caller would never see the stop, and its next `continue` would pass over it.
  if (transport_.abandoned()) throw Error(ErrorCode::wrong_state, "the call was cancelled");
  const Stop* stop = stops_.of(awaited);
  if (stop == nullptr) stop = stops_.focus() ? stops_.current() : stops_.next_waiting();
  Answer answer = report(stop);
  if (timed_out) answer.fields["timed_out"] = true;
  return answer;
}

Answer Debugger::report(const Stop* stop) {
  Answer answer;
  if (state_ != State::active) {
    answer.fields = {{"state", "exited"}, {"exit", take_event("exit")}};
  } else if (stop == nullptr) {
    answer.fields = {{"state", "running"}};
  } else {
    console_->show_stop(stop->frame.thread.process);
    answer.fields = {{"state", "stopped"}, {"stop", take_event("stop")}};
    describe_frame(answer);
  }
  return answer;
}

void Debugger::describe_frame(Answer& answer) {
  // A frame may have no source or no variables, and the stop is worth telling all the same.
  const auto add = [&](const char* name, const std::function<Json()>& read) {
    try {
      answer.fields[name] = read();
    } catch (const Error& error) {
      answer.fields[fmt::format("{}_error", name)] = error.what();
    }
  };
  add("frame", [this] {
    Json focus = query("frame", "focus");
    if (const auto number = parse_integer(focus.value("number", "")))
      focus["frame"]["number"] = *number;
    return focus["frame"];
  });
  add("source", [this] { return query("list", "source"); });
  add("locals", [this] { return query("locals", "variables")["variables"]; });
}

Answer Debugger::end() {
  const bool had_program = state_ == State::active;
  use_session(nullptr);
  take_event("exit");
  return {.fields = {{"state", had_program ? "ended" : "idle"}}};
}

Json Debugger::query(const std::string& line, const char* event) {
  require_program();
  console_->execute(line);
  return take_event(event);
}

void Debugger::record(std::string_view line) {
  // Log messages can come without end. The newest are kept, with room for what a call then asks
  // for.
  if (events_.size() > 2 * longest_list) {
    events_.erase(events_.begin());
    ++dropped_events_;
  }
  events_.push_back(Json::parse(line));
}

Json Debugger::take_event(const char* name) {
  const auto last = std::find_if(events_.rbegin(), events_.rend(),
                                 [&](const Json& each) { return each["event"] == name; });
  if (last == events_.rend()) return nullptr;
  Json event = std::move(*last);
  events_.erase(std::next(last).base());
  event.erase("event");
  return event;
}

void Debugger::add_news(Answer& answer) {
  if (output_) answer.add_output(output_->take());
  const std::size_t excess = events_.size() - std::min(events_.size(), longest_list);
  events_.erase(events_.begin(), events_.begin() + static_cast<std::ptrdiff_t>(excess));
  if (const std::size_t dropped = std::exchange(dropped_events_, 0) + excess; dropped > 0) {
    answer.cuts.push_back(
        fmt::format("events: the last {} of {}", events_.size(), events_.size() + dropped));
  }
  if (!events_.empty()) answer.fields["events"] = std::exchange(events_, {});
}

void Debugger::on_stop(const Stop& told) {
  Stop stop = told;
  console_->note_stop(stop);
  stops_.add(stop);
  console_->run_script_at(stop);
}

void Debugger::on_exit(const Exit& exit) {
  state_ = State::ended;
  transport_.set_interrupts({});
  stops_.clear();
  for (const Breakpoint& breakpoint : session_->breakpoints()) {
    if (!breakpoint.ever_bound) view_->never_bound(breakpoint);
  }
  view_->exit(exit);
}

void Debugger::on_log(BreakpointId id, const std::string& message) {
  view_->log(id, message);
}

void Debugger::on_notice(const std::string& message) {
  view_->notice(message);
}

void Debugger::on_warning(const Warning& warning) {
  view_->warning(warning);
}

void Debugger::on_error(const std::string& message) {
  view_->error(message);
}

void Debugger::on_failure(const std::string& message, int code) {
  view_->error(message);
  on_exit({program_, code});
}

void Debugger::on_process(ProcessId id, bool alive) {
  if (!alive) stops_.remove(id);
}

}  // namespace sonde::mcp
