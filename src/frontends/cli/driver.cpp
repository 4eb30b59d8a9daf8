#include "frontends/cli/driver.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/long_work.h"
#include "base/status.h"
#include "base/text.h"
#include "frontends/cli/connect.h"
#include "frontends/commands/source_files.h"
#include "session/tensor_names.h"
#include "target/procfs.h"

namespace sonde::cli {
namespace {

using commands::BreakpointNews;
using Kind = commands::Outcome::Kind;

constexpr std::chrono::seconds stop_timeout_at_a_prompt{2};
constexpr std::chrono::seconds stop_timeout_in_a_batch{10};
// Ranks reach a breakpoint at about the same time, and are announced together.
constexpr std::chrono::milliseconds time_for_more_stops{300};

// A batch in a pipeline leaves the terminal to the others there, such as a pager.
bool manages_terminal(const SessionOptions& options) {
  return !options.batch || isatty(STDOUT_FILENO) == 1;
}

}  // namespace

Driver::Driver(const SessionOptions& options, commands::View& view, Screen& screen)
    : options_(options),
      view_(view),
      screen_(screen),
      terminal_(manages_terminal(options)),
      interrupts_(loop_, [this] { interrupt(); }),
      session_(options.make_session(loop_, *this)),
      console_(*session_, stops_, view, [this] { terminal_.give(); }),
      job_events_(
          loop_,
          // Nobody would resume a program that is stopped, or that stops later.
          [this] {
            if (!options_.batch) let_go();
          },
          [this] {
            if (!options_.batch && !detached_) return quit();
            let_go();
            status_ = 0;
          }),
      script_(options.commands.begin(), options.commands.end()),
      setup_(options.setup) {
  signal(SIGPIPE, SIG_IGN);
  // With a program of its own, Sonde leaves these to that.
  if (!options.attach_to && !options.program.path.empty()) return;
  for (const int number : {SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction before {};
    // As under nohup.
    if (sigaction(number, nullptr, &before) == 0 && before.sa_handler == SIG_IGN) continue;
    signals_.push_back(loop_.on_signal(number, [=, this] { status_ = status_for_signal(number); }));
  }
}

int Driver::run() {
  if (options_.report) sarif_.emplace(*options_.report);
  for (const BreakpointRequest& request : options_.breakpoints) {
    session_->add_breakpoint(request, std::nullopt);
  }
  for (const std::string& path : options_.init_files) console_.run_init_file(path);
  Program program = options_.program;
  program.stop_on_entry =
      program.stop_on_entry && (options_.always_stops_on_entry || !has_lasting_breakpoint());
  session_->configure_attach(options_.program);
  program_ = options_.attach_to ? session_->attach(*options_.attach_to) : launch(program);
  supervisor::note_program(program_);
  try {
    return serve();
  } catch (const std::exception&) {
    let_go();  // Sonde's failure is not the program's
    throw;
  }
}

int Driver::serve() {
  watch_for_hangs();
  for (;;) {
    loop_.run_until([this] {
      return status_ || barrier_.is_complete() || has_turn() || waiting_stop() != nullptr;
    });
    if (status_) return *status_;
    if (barrier_.is_complete()) {
      end_barrier();
    } else if (const Stop* stop = waiting_stop()) {
      show(stop->frame.thread.process);
    } else {
      take_turn();
    }
  }
}

ProcessId Driver::launch(Program program) {
  const std::vector<Descriptor> files = redirect(options_.redirections, program.streams);
  return session_->launch(program);
}

void Driver::watch_for_hangs() {
  if (options_.hang_after) {
    hang_watch_.emplace(
        loop_, [this] { return session_->processes(); }, *options_.hang_after,
        [this, limit = *options_.hang_after](const std::optional<Stall>& stall) {
          if (!stall) return;
          hang_ = describe_stall(*stall, limit);
          session_->pause(hang_->process);
        });
    hang_watch_->sample_traced = std::bind_front(&Session::sample, session_.get());
  }
}

bool Driver::has_lasting_breakpoint() const {
  return std::ranges::any_of(session_->breakpoints(), [](const Breakpoint& each) {
    return each.request.enabled && outlives_program(each.request.location);
  });
}

bool Driver::has_turn() const {
  return !detached_ && !quitting_ && !barrier_.is_active() && (in_background_ || stops_.focus());
}

const Stop* Driver::waiting_stop() const {
  if (detached_ || quitting_ || awaited_ != 0 || barrier_.is_active() || has_turn()) return nullptr;
  return stops_.next_waiting();
}

void Driver::on_stop(const Stop& told) {
  if (quitting_) return;
  Stop stop = told;
  mark_as_hang(stop, hang_);
  console_.note_stop(stop);
  const ProcessId process = stop.frame.thread.process;
  stops_.add(stop);
  if (barrier_.is_active()) {
    barrier_.note_stop(process, commands::is_trouble(stop.reason));
    return;
  }
  if (!stops_.focus() && (awaited_ == 0 || awaited_ == process)) {
    show(process);
    if (reading_) view_.prompt();
    return;
  }
  if (awaited_ != 0) await(awaited_);
  if (options_.batch) return;
  announcement_ = loop_.after(time_for_more_stops, [this] {
    if (!quitting_ && !barrier_.is_active()) console_.announce_stops();
  });
}

void Driver::end_barrier() {
  const ProcessId process = barrier_.end();
  const Stop* stop = stops_.of(process);
  if (stop != nullptr && (!stops_.focus() || commands::is_trouble(stop->reason))) {
    show(process);
  } else {
    console_.announce_stops();
  }
}

void Driver::show(ProcessId process) {
  const Stop stop = *stops_.of(process);
  if (running_on_ && !commands::is_trouble(stop.reason)) {
    resume(process);
    return;
  }
  if (stop.reason != StopReason::step || process != awaited_) last_.repeats = 0;
  awaited_ = 0;
  await_timer_.reset();
  in_background_ = false;
  take_terminal();
  const Interrupts::Cancelling cancelling(*session_);
  set_up_gdb(stop.frame);
  if (console_.queue_commands_for(stop)) {
    console_.show_stop(process);
  } else {
    stops_.mark_reported(process);
    stops_.set_focus(stop.frame);
  }
  last_reason_ = stop.reason;
  if (sarif_ && stop.reason == StopReason::fault) add_to_sarif(stop);
  if (commands::is_trouble(stop.reason) && !options_.save_core.empty()) save_core(stop.frame);
}

void Driver::add_to_sarif(Stop stop) {
  std::vector<Frame> frames;
  try {
    frames = session_->stack(stop.frame.thread);
    frames.erase(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(
                                                      std::min(stop.frame.index, frames.size())));
    std::erase_if(frames, [](const Frame& frame) { return frame.hidden(); });
    name_tensor(*session_, stop);
  } catch (const Error&) {
    // Showing the stop has told of this already.
  }
  sarif_->add(SarifFile::Level::error, stop, frames);
}

// Null unless the program can go on from it.
const CheckReport* Driver::report_in_focus() const {
  const auto focus = stops_.focus();
  const Stop* stop = focus ? stops_.of(focus->thread.process) : nullptr;
  return stop != nullptr && stop->report && stop->report->can_continue ? &*stop->report : nullptr;
}

void Driver::save_core(const FrameRef& frame) {
  try {
    // A worker's crash is often followed by its parent's hang.
    const std::string path = cores_saved_++ == 0
                                 ? options_.save_core
                                 : fmt::format("{}.{}", options_.save_core, cores_saved_);
    session_->save_core(frame.thread.process, path);
    view_.notice(fmt::format("Saved a core. To open it: sonde core {}", path));
  } catch (const Error& error) {
    view_.error(fmt::format("cannot save a core: {}", error.what()));
  }
}

void Driver::await(ProcessId process) {
  awaited_ = process;
  await_timer_ =
      loop_.after(options_.batch ? stop_timeout_in_a_batch : stop_timeout_at_a_prompt, [this] {
        if (stops_.next_waiting() != nullptr) awaited_ = 0;
      });
}

void Driver::take_terminal() {
  if (terminal_.take() && manages_terminal(options_)) screen_.start_line();
}

void Driver::set_up_gdb(const FrameRef& frame) {
  for (const SetupCommand& command : std::exchange(setup_, {})) {
    try {
      session_->gdb_command(frame, command.text);
    } catch (const Error& error) {
      if (!command.may_fail) view_.error(fmt::format("{}: {}", command.text, error.what()));
    }
  }
}

void Driver::take_turn() {
  if (last_.repeats > 0) {
    const int left = last_.repeats - 1;
    execute(std::string(last_.again));
    if (last_.kind == Kind::stepping) last_.repeats = left;
  } else if (console_.has_queued()) {
    carry_out([this] { return console_.execute_queued(); });
  } else if (!script_.empty()) {
    const std::string line = std::move(script_.front());
    script_.pop_front();
    view_.echo(line);
    execute(line);
  } else if (options_.batch && console_.is_in_block()) {
    end_block();
  } else if (options_.batch) {
    let_batch_run_on();
  } else if (options_.keep_going && report_in_focus() != nullptr) {
    resume(stops_.focus()->thread.process);
  } else {
    prompt();
  }
}

std::unique_ptr<Input> Driver::make_input() {
  return isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1
             ? make_line_editor(loop_, console_, screen_)
             : make_plain_input(loop_, console_);
}

void Driver::wait_for_terminal() {
  input_ = make_awaited_input(loop_, view_, [this] {
    if (const auto focus = stops_.focus()) console_.show_stop(focus->thread.process);
    return make_input();
  });
}

void Driver::prompt() {
  take_terminal();
  if (!input_) input_ = make_input();
  view_.prompt();
  line_abandoned_ = false;
  reading_ = true;
  const Line line = input_->read([this] { return line_abandoned_ || status_ || !has_turn(); });
  reading_ = false;
  if (line.kind == Line::Kind::abandoned) return;
  const bool is_first = !std::exchange(has_had_input_, true);
  if (line.kind == Line::Kind::end_of_input) {
    if (console_.is_in_block()) return end_block();
    // A terminal that is lost is no Ctrl-D.
    if (had_terminal_ && isatty(STDIN_FILENO) == 0 && !options_.attach_to) return let_go();
    const bool waits =
        is_first && !options_.attach_to && lacks_terminal(!options_.commands.empty());
    return waits ? wait_for_terminal() : quit();
  }
  const bool repeats =
      trim(line.text).empty() && isatty(STDIN_FILENO) == 1 && !console_.is_in_block();
  execute(repeats ? std::string(last_.again) : line.text);
}

void Driver::end_block() {
  carry_out([this] {
    console_.end_block();
    return commands::Outcome{};
  });
}

void Driver::execute(const std::string& line) {
  carry_out([&] { return console_.execute(line); });
}

void Driver::carry_out(const std::function<commands::Outcome()>& command) {
  last_ = {};
  try {
    const Interrupts::Cancelling cancelling(*session_);
    const LongWork work([this](std::string_view what, bool can_cancel) {
      if (!options_.batch && isatty(STDIN_FILENO) == 1)
        view_.notice(fmt::format("{}...{}", what, can_cancel ? " Ctrl-C cancels." : ""));
    });
    last_ = command();
    if (last_.kind == Kind::running || last_.kind == Kind::stepping)
      Interrupts::Cancelling::note_resumed();
    if (last_.kind == Kind::restart) restart();
    // A breakpoint that binds as it is added raises no event.
    if (last_.kind == Kind::done) {
      for (const Breakpoint& breakpoint : session_->breakpoints())
        warn_of_library_match(breakpoint);
    }
  } catch (const Error& error) {
    // The cause may be in the queue, where it would wait for the end of a script.
    if (error.code() == ErrorCode::program_gone) {
      bool has_heard_news = false;
      loop_.post([&] { has_heard_news = true; });
      loop_.run_until([&] { return has_heard_news; });
    }
    if (status_ != status_own_failure) view_.error(error.what());
    if (error.code() == ErrorCode::tracer_lost) status_ = status_own_failure;
  }
  if (!last_.awaited.empty()) {
    barrier_.begin(last_.awaited, last_.process, last_.kind == Kind::stepping,
                   options_.batch ? stop_timeout_in_a_batch : stop_timeout_at_a_prompt);
    in_background_ = false;
    return;
  }
  switch (last_.kind) {
    case Kind::done:
    case Kind::background:
      in_background_ = !stops_.focus();
      return;
    case Kind::stepping:
    case Kind::pausing:
      await(last_.process);
      break;
    case Kind::running:
    case Kind::restart:
      break;
    case Kind::detached:
      detached_ = true;
      supervisor::note_detached();
      if (options_.attach_to) status_ = 0;
      break;
    case Kind::quit:
      quit();
      break;
  }
  in_background_ = false;
}

void Driver::let_batch_run_on() {
  // Commands that fail at once can use up the script before the program's end is heard of.
  if (options_.attach_to > 0 && procfs::has_ended(program_)) {
    const std::vector<ProcessInfo> processes = session_->processes();
    if (processes.size() == 1 && processes.front().id == program_) {
      detached_ = true;
      return;
    }
  }
  // An attached program that has crashed is waited for, to give its status. A core has none.
  const bool is_dying = last_reason_ == StopReason::signal || last_reason_ == StopReason::fault;
  if (last_reason_ == StopReason::hang ||
      (options_.attach_to && (!is_dying || options_.attach_to == 0))) {
    quit();
    if (last_reason_ == StopReason::hang) status_ = status_hang;
    return;
  }
  running_on_ = true;
  in_background_ = false;
  for (Breakpoint& breakpoint : session_->breakpoints()) {
    session_->remove_breakpoint(breakpoint.id);
    if (!breakpoint.ever_bound) removed_unbound_.push_back(std::move(breakpoint));
  }
  const auto focus = stops_.focus();
  if (!focus) return;
  const ProcessId process = focus->thread.process;
  const CheckReport* report = report_in_focus();
  if (report == nullptr || options_.keep_going || !report->test.empty()) return resume(process);
  // As at any fault, only the guilty process ends.
  if (process == program_) return quit();
  session_->send_signal(process, SIGKILL);
  resume(process);
}

void Driver::resume(ProcessId process) {
  terminal_.give();
  stops_.remove(process);
  try {
    session_->resume(process);
  } catch (const Error& error) {
    // The session reports these by itself.
    if (error.code() != ErrorCode::program_gone && error.code() != ErrorCode::tracer_lost) throw;
  }
}

void Driver::interrupt() {
  line_abandoned_ = true;
  if (!options_.batch) console_.abandon_input();
  last_.repeats = 0;
  if (program_ == 0 || quitting_ || status_) return;
  try {
    if (options_.batch && options_.attach_to) {
      status_ = status_for_signal(SIGINT);
    } else if (options_.batch && options_.program.path.empty()) {
      session_->send_signal(program_, SIGINT);
    } else if (!options_.batch && !detached_) {
      pause();
    }
  } catch (const Error& error) {
    view_.error(error.what());
  }
}

void Driver::pause() {
  if (barrier_.is_active()) {
    for (const ProcessId process : barrier_.missing()) session_->pause(process);
  } else if (stops_.focus()) {
    return;
  } else if (awaited_ == 0 && std::ranges::any_of(session_->processes(), &ProcessInfo::is_rank)) {
    // It is the ranks that the user means, and not their launcher.
    execute("all interrupt");
  } else {
    session_->pause(awaited_);
    in_background_ = false;
  }
}

void Driver::let_go() {
  if (quitting_ || std::exchange(detached_, true)) return;
  supervisor::note_detached();
  hang_watch_.reset();
  terminal_.give();
  session_->detach();
}

void Driver::quit() {
  quitting_ = true;
  if (options_.attach_to) {
    status_ = 0;  // the session's end lets the program go
  } else {
    session_->terminate();
  }
}

void Driver::restart() {
  if (!options_.can_restart) {
    throw Error(ErrorCode::wrong_state, "only a program that Sonde alone has launched can restart",
                "Quit, and start it as you did before.");
  }
  // A failed build may have removed it, and the session should outlast that.
  if (access(options_.program.path.c_str(), X_OK) != 0) {
    throw Error(ErrorCode::wrong_state, system_error("cannot run " + options_.program.path).cause(),
                "Build it, and then restart.");
  }
  for (const ProcessInfo& process : session_->processes()) stops_.remove(process.id);
  hang_watch_.reset();
  restarting_ = true;
  quit();
}

void Driver::launch_again() {
  quitting_ = restarting_ = false;
  awaited_ = 0;
  hang_.reset();
  if (options_.report) sarif_.emplace(*options_.report);
  announced_.clear();
  setup_ = options_.setup;
  Program program = options_.program;
  if (input_) program.streams = input_->program_streams();
  program.stop_on_entry =
      options_.always_stops_on_entry || (!options_.batch && !has_lasting_breakpoint());
  program.strict_conditions = false;
  view_.message("Restarting the program.");
  terminal_.give_afresh();
  program_ = launch(std::move(program));
  supervisor::note_program(program_);
  watch_for_hangs();
}

void Driver::on_exit(const Exit& exit) {
  supervisor::note_exit(exit.code, exit.signal);
  if (restarting_) return launch_again();
  take_terminal();
  for (const Breakpoint& breakpoint : removed_unbound_) view_.never_bound(breakpoint);
  for (const Breakpoint& breakpoint : session_->breakpoints()) {
    if (!breakpoint.ever_bound && !quitting_) view_.never_bound(breakpoint);
  }
  // Leaving on purpose is no failure, but a crash that came first still is.
  const bool left = quitting_ && exit.code == status_for_signal(SIGKILL);
  const Exit shown = left ? Exit{exit.process, 0, SIGKILL} : exit;
  if (sarif_) sarif_->finish(shown.code);
  view_.exit(shown);
  status_ = shown.code;
}

void Driver::on_breakpoint_changed(const Breakpoint& breakpoint) {
  // Once is enough: it binds again in each new process.
  if (!breakpoint.sites.empty() && announced_.insert(breakpoint.id).second)
    view_.breakpoint(breakpoint, BreakpointNews::bound);
  warn_of_library_match(breakpoint);
}

// A name such as main.py or utils.py can match a library's file as well as the user's.
void Driver::warn_of_library_match(const Breakpoint& breakpoint) {
  const Location& asked = breakpoint.request.location;
  if (asked.kind != Location::Kind::line || library_matches_.contains(breakpoint.id)) return;
  const auto namesake = std::ranges::find_if(breakpoint.sites, [&](const auto& site) {
    return commands::is_python_library(site.file) && is_regular_file(asked.file) &&
           real_path(asked.file) != real_path(site.file);
  });
  if (namesake == breakpoint.sites.end()) return;
  library_matches_.insert(breakpoint.id);
  view_.notice(fmt::format("Breakpoint {} matches {} too. For your file alone, write ./{}:{}.",
                           breakpoint.id, namesake->file, asked.file, asked.line));
}

void Driver::on_breakpoint_removed(BreakpointId id) {
  announced_.erase(id);
}

void Driver::on_log(BreakpointId id, const std::string& message) {
  view_.log(id, message);
}

void Driver::on_notice(const std::string& message) {
  view_.notice(message);
}

void Driver::on_warning(const Warning& warning) {
  view_.warning(warning);
  if (sarif_) sarif_->add(SarifFile::Level::warning, warning.stop, warning.frames);
}

void Driver::on_error(const std::string& message) {
  view_.error(message);
}

void Driver::on_failure(const std::string& message, int code) {
  take_terminal();
  view_.error(message);
  status_ = code;
}

void Driver::on_process(ProcessId id, bool alive) {
  if (alive) return;
  const auto focus = stops_.focus();
  if (focus && focus->thread.process == id && id != program_ && !quitting_) {
    view_.notice("The selected process has ended.");
    // The others may never stop, and the user was at a prompt.
    in_background_ = !options_.batch && stops_.next_waiting() == nullptr;
  }
  barrier_.note_end(id);
  stops_.remove(id);
  if (awaited_ == id) awaited_ = 0;
}

}  // namespace sonde::cli
