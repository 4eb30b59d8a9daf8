#include "frontends/commands/saved_breakpoints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "frontends/commands/catches.h"

namespace sonde::commands {
namespace {

std::string command_that_sets(const BreakpointRequest& request) {
  const Location& location = request.location;
  const std::string condition = request.condition.empty() ? "" : " if " + request.condition;
  const std::string_view once = request.temporary ? "t" : "";
  if (location.kind == Location::Kind::withheld_signal)
    return "handle " + location.name + " nopass";
  if (location.kind == Location::Kind::signal && !request.log_message.empty())
    return "handle " + location.name + " nostop print";
  if (const std::optional<std::string> event = event_of(location))
    return fmt::format("{}catch {}{}", once, *event, condition);
  const std::string place = to_string(location);
  if (request.log_message.empty()) return fmt::format("{}break {}{}", once, place, condition);
  // The condition comes by itself, since it may have both kinds of quote.
  return fmt::format("log \"{}\" {}{}", place, request.log_message,
                     condition.empty() ? "" : "\ncondition $bpnum " + request.condition);
}

}  // namespace

void save_breakpoints(CommandContext& context, const std::string& path) {
  std::string text = fmt::format("{}\n", script_header);
  int saved = 0;
  for (const Breakpoint& each : context.session().breakpoints()) {
    const BreakpointRequest& request = each.request;
    if (!outlives_program(request.location)) {
      context.view().notice(
          fmt::format("Breakpoint {} is left out: its address belongs to this run.", each.id));
      continue;
    }
    ++saved;
    text += command_that_sets(request) + "\n";
    if (request.hit_condition.starts_with('>') && parse_integer(request.hit_condition.substr(1)))
      text += fmt::format("ignore $bpnum {}\n", request.hit_condition.substr(1));
    if (!request.enabled) text += "disable $bpnum\n";
    const std::vector<std::string>& commands = context.script().breakpoint_commands[each.id];
    if (!commands.empty()) text += fmt::format("commands\n{}\nend\n", fmt::join(commands, "\n"));
  }
  if (saved == 0) throw Error(ErrorCode::usage, "there are no breakpoints to save");
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush()) throw system_error("cannot write " + path);
  context.view().message(fmt::format("Saved {} breakpoint{}. To set them again: source {}", saved,
                                     saved == 1 ? "" : "s", path));
}

}  // namespace sonde::commands
