#include "frontends/commands/signals.h"

#include <fmt/core.h>

#include <csignal>

#include "base/child.h"
#include "base/text.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

struct Handling {
  bool stops = false;
  bool prints = false;
  bool passes = true;
};

// Empty if the user can choose.
std::string_view why_fixed(int signal) {
  switch (signal) {
    case SIGSEGV:
    case SIGBUS:
    case SIGILL:
    case SIGFPE:
    case SIGABRT:
    case SIGSYS:
    case SIGTRAP:
      return "The program's handler always runs first, and Sonde stops only if the signal is "
             "fatal.";
    case SIGINT:
      return "Ctrl-C pauses the program, and `signal SIGINT` sends it one.";
    case SIGKILL:
    case SIGSTOP:
    case SIGCONT:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGCHLD:
    case SIGWINCH:
      return "It always goes to the program. To stop for it, put a breakpoint in its handler.";
    default:
      return {};
  }
}

// As in gdb, `stop` implies `print`, and `noprint` implies `nostop`.
bool apply_action(std::string_view word, Handling& handling) {
  if (word == "stop" || word == "noprint") {
    handling.stops = handling.prints = word == "stop";
  } else if (word == "nostop") {
    handling.stops = false;
  } else if (word == "print") {
    handling.prints = true;
  } else if (word == "pass" || word == "noignore" || word == "nopass" || word == "ignore") {
    handling.passes = word == "pass" || word == "noignore";
  } else {
    return false;
  }
  return true;
}

void handle_one(CommandContext& context, int signal, const std::vector<std::string_view>& actions) {
  const std::string name = signal_name(signal);
  Handling handling;
  std::vector<BreakpointId> earlier;
  for (const Breakpoint& each : context.session().breakpoints()) {
    const BreakpointRequest& request = each.request;
    if (!request.location.is_system_event() || request.location.name != name) continue;
    earlier.push_back(each.id);
    if (!request.enabled) continue;
    if (request.location.kind == Location::Kind::withheld_signal) {
      handling.passes = false;
    } else {
      handling.prints = true;
      handling.stops = handling.stops || request.log_message.empty();
    }
  }
  for (const std::string_view action : actions) apply_action(action, handling);
  if (!why_fixed(signal).empty() && !handling.prints && handling.passes) {
    context.view().message(fmt::format("{}: {}", name, why_fixed(signal)));
    return;
  }
  if (!actions.empty()) {
    Location location = signal_location(name);
    for (const BreakpointId id : earlier) context.session().remove_breakpoint(id);
    if (handling.prints) {
      const BreakpointRequest request{.location = location,
                                      .log_message = handling.stops ? "" : name + " has arrived"};
      context.script().last_breakpoint = context.session().add_breakpoint(request, std::nullopt).id;
    }
    location.kind = Location::Kind::withheld_signal;
    if (!handling.passes) context.session().add_breakpoint({location}, std::nullopt);
  }
  context.view().message(fmt::format("{}: {}stop, {}print, {}pass", name,
                                     handling.stops ? "" : "no", handling.prints ? "" : "no",
                                     handling.passes ? "" : "no"));
}

}  // namespace

Location signal_location(std::string_view name) {
  const std::optional<int> signal = signal_number(std::string(name));
  if (!signal) throw misuse("handle", fmt::format("'{}' is not a signal", name));
  if (!why_fixed(*signal).empty()) {
    throw Error(ErrorCode::unsupported,
                fmt::format("the handling of {} can't be changed", signal_name(*signal)),
                std::string(why_fixed(*signal)));
  }
  return {.kind = Location::Kind::signal, .name = signal_name(*signal)};
}

Outcome handle_signals(CommandContext& context, std::string_view text) {
  std::vector<int> signals;
  std::vector<std::string_view> actions;
  for (const std::string_view word : words_of(text)) {
    if (Handling unused; apply_action(word, unused)) {
      actions.push_back(word);
    } else if (const std::optional<int> signal = signal_number(std::string(word))) {
      signals.push_back(*signal);
    } else if (word == "all") {
      for (int each = 1; each < SIGSYS; ++each) {
        if (why_fixed(each).empty() && each != SIGSTKFLT) signals.push_back(each);
      }
    } else {
      throw misuse(
          "handle",
          fmt::format("'{}' is no signal, nor one of stop, nostop, print, noprint, pass and nopass",
                      word));
    }
  }
  if (signals.empty()) throw misuse("handle", "`handle` needs a signal");
  for (const int signal : signals) handle_one(context, signal, actions);
  return {};
}

}  // namespace sonde::commands
