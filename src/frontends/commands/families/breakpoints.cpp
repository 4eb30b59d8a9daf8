#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <regex>
#include <set>

#include "base/text.h"
#include "frontends/commands/catches.h"
#include "frontends/commands/signals.h"
#include "frontends/commands/source_files.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"
#include "runtime/agent/paths.h"

namespace sonde::commands {
namespace {

// Whether the text starts with FILE:LINE, or the end of one, which no condition can.
bool starts_with_file_and_line(std::string_view text) {
  const std::size_t colon = text.find_first_of(":?\"'[{=<>");
  if (colon == std::string_view::npos || text[colon] != ':') return false;
  const std::string_view rest = text.substr(colon + 1);
  return parse_integer(rest.substr(0, rest.find_first_of(" \t,"))).has_value();
}

// "WHAT if CONDITION"; either part may be missing.
Cut cut_condition(std::string_view text) {
  text = trim(text);
  // A path may have the word in it.
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
  const std::size_t start = is_quoted                         ? text.find(text.front(), 1)
                            : starts_with_file_and_line(text) ? text.find(':')
                                                              : 0;
  for (std::size_t at = text.find("if", start); at != std::string_view::npos;
       at = text.find("if", at + 1)) {
    const std::string_view after = text.substr(at + 2);
    if (at > 0 && text[at - 1] != ' ' && text[at - 1] != '\t') continue;
    if (after.empty()) {
      throw Error(ErrorCode::usage, "`if` needs a condition", "For example: train.py:12 if i > 3");
    }
    if (contains(" \t(", after.substr(0, 1))) return {trim(text.substr(0, at)), trim(after)};
  }
  return {text, {}};
}

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && contains("'\"", text.substr(0, 1)) &&
                      text.find(text.front(), 1) == text.size() - 1;
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// pdb writes "FILE:LINE, CONDITION".
Cut cut_pdb_condition(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos) return {text, {}};
  const std::string_view where = trim(text.substr(0, comma));
  if (!parse_integer(where.substr(where.rfind(':') + 1))) return {text, {}};
  return {where, trim(text.substr(comma + 1))};
}

Outcome add(CommandContext& context, const BreakpointRequest& request) {
  const bool watches = request.location.kind == Location::Kind::watch;
  const auto frame = watches ? std::optional(context.focus()) : std::nullopt;
  const Breakpoint added = context.session().add_breakpoint(request, frame);
  context.script().last_breakpoint = added.id;
  context.view().breakpoint(added, BreakpointNews::added);
  return {};
}

BreakpointRequest request_from(CommandContext& context, std::string_view text) {
  const Cut cut = cut_condition(text);
  const std::vector<std::string_view> words = words_of(cut.first);
  if (words.size() >= 2 && words[words.size() - 2] == "thread") {
    const std::string_view place =
        cut.first.substr(0, words[words.size() - 2].data() - cut.first.data());
    BreakpointRequest request = request_from(context, trim(place));
    request.condition = cut.rest;
    request.location.thread = thread_called(context, words.back());
    return request;
  }
  if (!cut.first.empty()) return parse_breakpoint(text, context.current_file());
  const Frame here = context.frame();
  if (here.line == 0) throw misuse("break", "this frame has no source line, so name a location");
  return {{Location::Kind::line, here.file, here.line}, std::string(cut.rest)};
}

Outcome add_plain(CommandContext& context, std::string_view text) {
  return add(context, request_from(context, text));
}

Outcome add_temporary(CommandContext& context, std::string_view text) {
  BreakpointRequest request = request_from(context, text);
  request.temporary = true;
  return add(context, request);
}

std::set<std::string> users_function_names(CommandContext& context) {
  std::set<std::string> names;
  // The session's answer is limited in length, so each initial is asked for by itself.
  for (int initial = 'A'; initial <= 'z'; ++initial) {
    const std::string prefix(1, static_cast<char>(initial));
    if (!is_in_word(prefix[0])) continue;
    for (std::string& name : context.session().function_names(prefix))
      names.insert(std::move(name));
  }
  std::vector<std::string> files = context.session().source_files();
  if (context.stops().focus()) {
    for (const NumberedFrame& each : context.stack()) files.push_back(each.frame.file);
  }
  for (const std::string& name : sources_in(".")) files.push_back(name);
  for (const std::string& file : files) {
    if (!file.ends_with(".py") || is_python_library(file)) continue;
    // Each function comes by its own name, and then with its class's.
    const std::vector<std::string> functions = python_functions_in(file);
    for (std::size_t i = 1; i < functions.size(); i += 2) names.insert(functions[i]);
  }
  return names;
}

Outcome add_matching(CommandContext& context, std::string_view text) {
  constexpr std::size_t most_matches = 200;
  require(text, "rbreak", "a regular expression");
  std::set<std::string> names = users_function_names(context);
  try {
    const std::regex pattern{std::string(text), std::regex::extended};
    std::erase_if(names, [&](const std::string& name) {
      return contains(name, "{") || !std::regex_search(name, pattern);
    });
  } catch (const std::regex_error&) {
    throw misuse("rbreak", fmt::format("'{}' is not a regular expression", text));
  }
  if (names.empty() || names.size() > most_matches) {
    throw Error(ErrorCode::usage, fmt::format("{} of your functions match {}", names.size(), text),
                names.empty() ? "Native functions are known once their library is loaded."
                              : fmt::format("Narrow it down to {} or fewer.", most_matches));
  }
  for (const std::string& name : names)
    add(context, {{.kind = Location::Kind::function, .name = name}});
  return {};
}

Outcome add_log(CommandContext& context, std::string_view text) {
  // A quoted location may hold blanks and a condition.
  Cut cut = cut_word(text);
  if (text.starts_with('"') || text.starts_with('\'')) {
    const std::size_t end = std::min(text.find(text.front(), 1), text.size() - 1) + 1;
    cut = {unquoted(text.substr(0, end)), trim(text.substr(end))};
  }
  require(cut.rest, "log", "a location and a message");
  BreakpointRequest request = request_from(context, cut.first);
  request.log_message = unquoted(cut.rest);
  return add(context, request);
}

template <WatchAccess access>
Outcome add_watch(CommandContext& context, std::string_view text) {
  // A watchpoint is always on a place in memory, which is what gdb's -l asks for.
  if (const Cut cut = cut_word(text); cut.first == "-l" || cut.first == "-location")
    text = cut.rest;
  const auto [expression, condition] = cut_condition(text);
  require(expression, "watch", "an expression");
  return add(context, {.location = {.kind = Location::Kind::watch, .name = std::string(expression)},
                       .condition = std::string(condition),
                       .access = access});
}

BreakpointRequest catch_from(std::string_view text) {
  const auto [what, condition] = cut_condition(text);
  const auto [event, kernel] = cut_word(what);
  if (const auto request = exception_catch(event, kernel, condition)) return *request;
  if (text == "gpu-error") return {{Location::Kind::gpu_error}};
  if (event == "signal" || event == "syscall") {
    if (!condition.empty())
      throw misuse("catch", fmt::format("`catch {}` takes no condition", event));
    if (event == "signal") {
      require(kernel, "catch", "a signal's name after `signal`");
      return {signal_location(kernel)};
    }
    if (!std::ranges::all_of(kernel, [](char c) { return is_in_word(c) || c == ' '; }))
      throw misuse("catch", "`catch syscall` takes names or numbers, with spaces between");
    return {{.kind = Location::Kind::system_call,
             .name = fmt::format("{}", fmt::join(words_of(kernel), " "))}};
  }
  if (event == "launch") {
    return {{.kind = Location::Kind::kernel_launch, .name = std::string(kernel)},
            std::string(condition)};
  }
  if (contains(" fork vfork exec load unload catch rethrow ", fmt::format(" {} ", event))) {
    throw Error(ErrorCode::usage, fmt::format("`catch` has no event called {}", event),
                "Children and libraries are followed, and breakpoints wait for their code. To stop "
                "at the call: break fork, execve, dlopen, __cxa_begin_catch or __cxa_rethrow.");
  }
  throw misuse("catch",
               "`catch` takes raise, unhandled, uncaught, throw, panic, nan, launch, gpu-error, "
               "signal or syscall");
}

template <bool temporary>
Outcome add_catch(CommandContext& context, std::string_view text) {
  BreakpointRequest request = catch_from(text);
  request.temporary = temporary;
  return add(context, request);
}

Breakpoint numbered(CommandContext& context, std::string_view number) {
  const int id = number == "$bpnum" ? context.script().last_breakpoint
                                    : number_from(number, "a breakpoint's number");
  for (const Breakpoint& breakpoint : context.session().breakpoints()) {
    if (breakpoint.id == id) return breakpoint;
  }
  throw Error(ErrorCode::usage, fmt::format("there is no breakpoint {}", id),
              "`info breakpoints` lists them.");
}

// Every word is checked before any breakpoint is touched. With no words, all of them.
std::vector<Breakpoint> chosen(CommandContext& context, std::string_view text) {
  std::vector<Breakpoint> all = context.session().breakpoints();
  if (text.empty()) {
    if (all.empty()) context.view().breakpoints(all);
    return all;
  }
  std::vector<std::pair<int, int>> ranges;
  for (const std::string_view word : words_of(text)) {
    const std::size_t dash = word.find('-', 1);
    const int first = numbered(context, word.substr(0, dash)).id;
    const bool single = dash == std::string_view::npos;
    ranges.emplace_back(
        first, single ? first : number_from(word.substr(dash + 1), "the end of a range", first));
  }
  std::erase_if(all, [&](const Breakpoint& breakpoint) {
    return std::ranges::none_of(ranges, [&](const auto& range) {
      return range.first <= breakpoint.id && breakpoint.id <= range.second;
    });
  });
  return all;
}

void change(CommandContext& context, const Breakpoint& changed) {
  context.view().breakpoint(context.session().change_breakpoint(changed.id, changed.request),
                            BreakpointNews::changed);
}

Outcome remove(CommandContext& context, std::string_view numbers) {
  for (const Breakpoint& breakpoint : chosen(context, numbers)) {
    context.session().remove_breakpoint(breakpoint.id);
    context.view().message(fmt::format("Deleted breakpoint {}", breakpoint.id));
  }
  return {};
}

// As in gdb and pdb, it takes a place too.
Outcome clear(CommandContext& context, std::string_view text) {
  if (text.find_first_not_of("0123456789- ") == std::string_view::npos)
    return remove(context, text);
  const Location place = parse_location(text, context.current_file());
  const auto is_there = [&](const auto& file, int line, const std::string& function) {
    return place.kind == Location::Kind::line
               ? line == place.line && agent::path_ends_with(file, place.file)
               : function == place.name;
  };
  std::string numbers;
  for (const Breakpoint& each : context.session().breakpoints()) {
    const Location& asked = each.request.location;
    const auto has_site = [&](const Site& site) { return is_there(site.file, site.line, ""); };
    if (is_there(asked.file, asked.line, asked.name) || std::ranges::any_of(each.sites, has_site))
      numbers += fmt::format("{} ", each.id);
  }
  if (!numbers.empty()) return remove(context, numbers);
  throw Error(ErrorCode::usage, fmt::format("there is no breakpoint at {}", text),
              "`info breakpoints` lists them.");
}

template <bool enabled>
Outcome set_enabled(CommandContext& context, std::string_view numbers) {
  const auto [first, rest] = cut_word(numbers);
  if (first == "once" || first == "count" || first == "display") {
    throw Error(ErrorCode::usage, fmt::format("'{}' is not a breakpoint's number", first),
                "Use `enable delete NUMBER`, `ignore` or `undisplay`.");
  }
  const bool deletes = enabled && first == "delete";
  for (Breakpoint& breakpoint : chosen(context, deletes ? rest : numbers)) {
    breakpoint.request.temporary = breakpoint.request.temporary || deletes;
    breakpoint.request.enabled = enabled;
    change(context, breakpoint);
  }
  return {};
}

Outcome set_condition(CommandContext& context, std::string_view text) {
  require(text, "condition", "a breakpoint's number");
  const auto [number, condition] = cut_word(text);
  Breakpoint breakpoint = numbered(context, number);
  breakpoint.request.condition = condition;
  change(context, breakpoint);
  return {};
}

Outcome ignore(CommandContext& context, std::string_view text) {
  const auto [number, count_text] = cut_word(text);
  require(count_text, "ignore", "a breakpoint's number and a count");
  Breakpoint breakpoint = numbered(context, number);
  const std::int64_t count = number_from(count_text, "a count", 0);
  breakpoint.request.hit_condition = count == 0 ? "" : fmt::format(">{}", breakpoint.hits + count);
  change(context, breakpoint);
  return {};
}

constexpr std::array breakpoints_table = {
    Command{"break b br bre brea", add_plain, "[LOCATION] [if CONDITION]",
            "Stop at a line, a function or a kernel",
            "LOCATION is FILE:LINE, a line of the current file, a name, or *ADDRESS; by default,\n"
            "this line. If its code is not loaded yet, the breakpoint waits for it. CONDITION is\n"
            "in the language of that code. `thread N` after LOCATION limits it to one thread.",
            "break train.py:40\nbreak Scale.forward if x.shape[0] > 8\n"
            "break saxpy if blockIdx.x == 1 && threadIdx.x == 7",
            Argument::location},
    Command{"tbreak tb", add_temporary, "[LOCATION] [if CONDITION]", "Like `break`, but only once",
            "", "tbreak ops.cpp:12", Argument::location},
    Command{"rbreak", add_matching, "REGEX", "Stop in each of your functions whose name matches",
            "It knows the libraries that are loaded, and the Python files of the stack and of the\n"
            "working folder.",
            "rbreak ^solve_\nrbreak Matrix::"},
    Command{"log", add_log, "LOCATION MESSAGE", "Print a message at a location, without stopping",
            "Each {expression} in the message is filled in. Quote a location that has blanks or a\n"
            "condition.",
            "log train.py:40 step {step}: loss {loss}\nlog 'ops.cpp:12 if n > 4' n is {n}",
            Argument::location},
    Command{
        "watch", add_watch<WatchAccess::write>, "EXPRESSION [if CONDITION]",
        "Stop when a value changes",
        "In a Python frame, an array's element or refcount(OBJECT) stops at the instruction that\n"
        "writes it. Anything else is compared at each of your Python lines.",
        "watch total\nwatch y[7] if y[7] < 0\nwatch self.loss\nwatch refcount(item)",
        Argument::expression},
    Command{"rwatch", add_watch<WatchAccess::read>, "EXPRESSION [if CONDITION]",
            "Stop when native data is read", "", "rwatch table[3]", Argument::expression},
    Command{"awatch", add_watch<WatchAccess::any>, "EXPRESSION [if CONDITION]",
            "Stop when native data is read or written", "", "awatch *p", Argument::expression},
    Command{"catch", add_catch<false>, "EVENT [NAME, ...] [if CONDITION]",
            "Stop at exceptions, NaNs, launches or system calls",
            "  raise      a Python exception, in the first of your frames that it reaches\n"
            "  unhandled  a Python exception that passes from your code into a library's\n"
            "  uncaught   one that ends a thread; all do by default, and `off` ends that\n"
            "  throw      a C++ exception\n"
            "  panic      a Rust panic\n"
            "  nan        a PyTorch operator that makes a NaN or an infinity\n"
            "  launch     a kernel's entry\n"
            "  gpu-error  a GPU call that fails\n"
            "  signal     a signal, before the program gets it\n"
            "  syscall    the entry and the return of system calls\n"
            "NAME is a type, which stands for its subclasses too, a kernel, a signal or a call.",
            "catch raise KeyError, OSError\ncatch throw std::out_of_range\ncatch uncaught off\n"
            "catch launch saxpy"},
    Command{"tcatch", add_catch<true>, "EVENT [NAME, ...] [if CONDITION]",
            "Like `catch`, but only once", "", "tcatch throw"},
    Command{
        "handle", handle_signals, "SIGNAL... [ACTION...]", "Say what a signal does, as in gdb",
        "ACTION is stop, nostop, print, noprint, pass or nopass. By default a signal goes to the\n"
        "program unannounced, and only a crash stops.",
        "handle SIGUSR1 stop\nhandle SIGALRM nopass"},
    Command{"clear cl", clear, "[NUMBER... | LOCATION]",
            "Delete breakpoints by their numbers or their place", "", "clear train.py:40",
            Argument::location},
    Command{"delete d del", remove, "[NUMBER...]", "Delete breakpoints; by default, all",
            "A bare `d` is `down`, as in pdb.", "delete 2\ndelete 1 4-6"},
    Command{"disable dis disa", set_enabled<false>, "[NUMBER...]",
            "Turn breakpoints off; by default, all", "", "disable 2"},
    Command{"enable en", set_enabled<true>, "[NUMBER...]", "Turn breakpoints on; by default, all",
            "", "enable 2"},
    Command{"condition cond", set_condition, "NUMBER [CONDITION]",
            "Set or remove a breakpoint's condition", "", "condition 2 i == 100\ncondition 2",
            Argument::expression},
    Command{"ignore", ignore, "NUMBER COUNT", "Ignore a breakpoint the next COUNT times", "",
            "ignore 1 99"},
};

}  // namespace

BreakpointRequest parse_breakpoint(std::string_view text, std::string_view current_file) {
  Cut cut = cut_condition(text);
  if (cut.rest.empty()) cut = cut_pdb_condition(cut.first);
  return {parse_location(unquoted(cut.first), current_file), std::string(cut.rest)};
}

BreakpointRequest parse_catch(std::string_view text) {
  return catch_from(text);
}

std::vector<Breakpoint> chosen_breakpoints(CommandContext& context, std::string_view text) {
  return chosen(context, text);
}

Family breakpoint_commands() {
  return {"Breakpoints", breakpoints_table};
}

}  // namespace sonde::commands
