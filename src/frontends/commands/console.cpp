#include "frontends/commands/console.h"

#include <fmt/core.h>

#include "base/text.h"
#include "frontends/commands/completion.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

// The name needs no blank after it in "!x = 1", "p/x n" and "c&".
Cut cut_command(std::string_view line) {
  line = trim(line);
  const std::size_t end = line.starts_with('!') ? 1 : line.find_first_of(" \t/&", 1);
  if (end == std::string_view::npos) return {line, {}};
  return {line.substr(0, end), trim(line.substr(end))};
}

}  // namespace

Console::Console(Session& session, StopTracker& stops, View& view,
                 std::function<void()> before_running)
    : context_(std::make_unique<CommandContext>(session, stops, view, std::move(before_running))) {}
Console::~Console() = default;

Outcome Console::execute(std::string_view line) {
  auto [name, argument] = cut_command(line);
  if (name.empty() || name.starts_with('#')) return {};
  // A bare `d` is pdb's `down`; gdb's would delete every breakpoint.
  if (name == "d" && argument.empty()) name = "down";
  const Command& command = command_called(name);
  if (command.usage.empty() && !argument.empty()) {
    throw Error(ErrorCode::usage, fmt::format("`{}` takes no argument", command.name()),
                fmt::format("See `help {}`.", command.name()));
  }
  return command.run(*context_, argument);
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
