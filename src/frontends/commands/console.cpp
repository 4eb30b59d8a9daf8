#include "frontends/commands/console.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.h"
#include "frontends/commands/completion.h"
#include "frontends/commands/dispatch.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

Outcome run_first_queued(CommandContext& context) {
  Script& script = context.script();
  script.current = std::move(script.queue.front());
  script.queue.pop_front();
  const ScriptLine line = script.current;
  try {
    if (!line.ends_input) return run_line(context, line.text);
    while (!script.blocks.empty()) end_block(context);
    return {};
  } catch (const Error& error) {
    if (line.origin.empty()) throw;
    throw Error(error.code(), fmt::format("{}: {}", line.origin, error.cause()), error.remedy());
  }
}

}  // namespace

Console::Console(Session& session, StopTracker& stops, View& view,
                 std::function<void()> before_running)
    : context_(std::make_unique<CommandContext>(session, stops, view, std::move(before_running))) {}
Console::~Console() = default;

Outcome Console::execute(std::string_view line) {
  Script& script = context_->script();
  script.queue.push_front({std::string(line)});
  return run_queue(script.queue.size() - 1);
}

Outcome Console::execute_queued() {
  return run_queue(0);
}

Outcome Console::run_queue(std::size_t left_over) {
  Script& script = context_->script();
  Outcome outcome;
  try {
    while (script.queue.size() > left_over && outcome.kind == Outcome::Kind::done &&
           outcome.awaited.empty()) {
      outcome = run_first_queued(*context_);
    }
  } catch (const Error&) {
    script.queue.erase(script.queue.begin(),
                       script.queue.end() - static_cast<std::ptrdiff_t>(left_over));
    throw;
  }
  return outcome;
}

bool Console::has_queued() const {
  return !context_->script().queue.empty();
}

void Console::run_init_file(const std::string& path) {
  Script& script = context_->script();
  script.run_next(read_script(path));
  std::deque<ScriptLine> deferred;
  while (!script.queue.empty()) {
    const ScriptLine line = script.queue.front();
    const std::string_view word = script.blocks.empty() ? cut_command(line.text).first : "";
    if (word == "run" || word == "r" || word == "start") {
      script.queue.pop_front();
      break;
    }
    try {
      if (!word.empty() && resumes_program(line.text) && !script.expects_end) break;
      run_first_queued(*context_);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::wrong_state) {
        deferred.push_back(line);
      } else {
        context_->view().error(error.what());
      }
    }
  }
  script.queue.insert(script.queue.begin(), deferred.begin(), deferred.end());
}

bool Console::claims(std::string_view line) const {
  const Cut cut = cut_command(line);
  return is_in_block() ||
         (context_->script().aliases.contains(cut.first) && !cut.rest.starts_with('='));
}

bool Console::is_in_block() const {
  return !context_->script().blocks.empty();
}

std::string Console::prompt() const {
  return is_in_block() ? context_->script().blocks.back().prompt : "(sonde) ";
}

void Console::end_block() {
  commands::end_block(*context_);
}

void Console::abandon_input() {
  Script& script = context_->script();
  script.queue.clear();
  if (is_in_block() && prompt() != ">>> ") script.blocks.pop_back();
}

void Console::note_stop(Stop& stop) {
  Session& session = context_->session();
  FrameKind kind = FrameKind::native;
  try {
    if (stop.returned) kind = session.stack(stop.frame.thread).at(stop.frame.index).kind;
    if (const auto target = std::exchange(context_->advance_target(), std::nullopt)) {
      if (std::erase(stop.breakpoints, *target) == 0) {
        session.remove_breakpoint(*target);
      } else if (stop.breakpoints.empty()) {
        stop.reason = StopReason::step;
      }
    }
  } catch (const Error& error) {
    context_->view().error(error.what());
  }
  context_->history().note_stop(stop, kind);
}

bool Console::queue_commands_for(const Stop& stop) {
  Script& script = context_->script();
  std::vector<ScriptLine> lines;
  bool is_shown = stop.breakpoints.empty();
  for (const BreakpointId id : stop.breakpoints) {
    const std::vector<std::string>& commands = script.breakpoint_commands[id];
    const bool is_silent = !commands.empty() && trim(commands.front()) == "silent";
    is_shown = is_shown || !is_silent;
    const std::string origin = fmt::format("the commands of breakpoint {}", id);
    for (auto each = commands.begin() + (is_silent ? 1 : 0); each != commands.end(); ++each)
      lines.push_back({*each, origin});
  }
  // With several breakpoints at one place, the program runs on after the commands of them all.
  const auto resuming = std::stable_partition(
      lines.begin(), lines.end(), [](const auto& line) { return !resumes_program(line.text); });
  if (resuming != lines.end()) lines.erase(resuming + 1, lines.end());
  if (!lines.empty())
    lines.insert(resumes_program(lines.back().text) ? lines.end() - 1 : lines.end(),
                 {.ends_input = true});
  script.queue.insert(script.queue.begin(), lines.begin(), lines.end());
  return is_shown;
}

bool Console::run_script_at(const Stop& stop) {
  queue_commands_for(stop);
  if (!has_queued()) return false;
  context_->stops().set_focus(stop.frame);
  try {
    execute_queued();
  } catch (const Error& error) {
    context_->view().error(error.what());
  }
  return context_->stops().of(stop.frame.thread.process) == nullptr;
}

bool Console::is_command(std::string_view line) {
  return find_command(cut_command(line).first) != nullptr;
}

Completions Console::complete(std::string_view line) {
  return complete_line(*context_, line);
}

void Console::show_stop(ProcessId process) {
  context_->show_stop(process);
}

void Console::announce_stops() {
  context_->announce_stops();
}

}  // namespace sonde::commands
