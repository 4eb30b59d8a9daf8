#include "frontends/commands/signals.h"

#include <fmt/format.h>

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
    case SIGTRAP:
      return "Sonde's breakpoints use it, and a trap of the program's own always stops.";
    case SIGKILL:
      return "No debugger sees it.";
    case SIGSTOP:
    case SIGCONT:
      return "Sonde halts the program with it. One from elsewhere always goes to the program.";
    default:
      return {};
  }
}

// What these do by themselves, whatever the user has chosen.
std::string_view note_on(int signal) {
  if (signal == SIGINT) return ". Ctrl-C pauses the program, and sends none.";
  return is_crash_signal(signal) ? ". A crash always stops." : "";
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
  if (is_crash_signal(signal) && !handling.passes) {
    throw Error(ErrorCode::unsupported,
                fmt::format("{} can't be withheld: the program would only raise it again", name),
                fmt::format("`handle {} stop` stops before the program's handler runs.", name));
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
  context.view().message(fmt::format("{}: {}stop, {}print, {}pass{}", name,
                                     handling.stops ? "" : "no", handling.prints ? "" : "no",
                                     handling.passes ? "" : "no", note_on(signal)));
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
        if (why_fixed(each).empty() && note_on(each).empty() && each != SIGSTKFLT)
          signals.push_back(each);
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
