#include "frontends/commands/dispatch.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "frontends/commands/habits.h"
#include "frontends/commands/source_text.h"
#include "frontends/commands/table.h"

namespace sonde::commands {
namespace {

bool names_variable(CommandContext& context, std::string_view word) {
  const auto is_it = [&](const Variable& each) { return each.name == word; };
  try {
    if (context.frame().kind != FrameKind::python) {
      context.session().evaluate(context.focus(), std::string(word), false);
      return true;
    }
    if (std::ranges::any_of(context.session().locals(context.focus()), is_it)) return true;
    // One that was made at the prompt is not among a function's locals.
    const std::string type =
        context.session().evaluate(context.focus(), std::string(word), true).type;
    return !contains(" builtin_function_or_method type _Helper Quitter ", " " + type + " ");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
    return false;
  }
}

// `n = 3`, `x + 1` and `i in seen` are code, though they start with a command's name. `p -1`,
// `p *q` and `b if done` are commands.
bool is_code(CommandContext& context, const Command& command, Cut cut) {
  if (!context.stops().focus() || cut.first == "!") return false;
  const auto [next, rest] = cut_word(cut.rest);
  if (next.empty()) {
    const bool needs_argument =
        !command.usage.empty() && !(command.usage.starts_with('[') && command.usage.ends_with(']'));
    return (needs_argument || cut.first == "x") && names_variable(context, cut.first);
  }
  if (next.starts_with('=') || next.starts_with(',')) return true;
  if (next.starts_with('/') && rest.empty() && parse_integer(next.substr(1)))
    return names_variable(context, cut.first);
  if (rest.empty()) return false;
  if (next.find_first_not_of("+-*/%&|^<>=!@") == std::string_view::npos)
    return next.ends_with('=') || (command.name() != "print" && names_variable(context, cut.first));
  return contains(" in is and or ", fmt::format(" {} ", next)) ||
         (next == "not" && cut_word(rest).first == "in");
}

// "contineu" and "brak f.c:3" are mistyped commands, which an evaluator's error would not say.
void run_code(CommandContext& context, const std::string& code) {
  const Cut cut = cut_command(code);
  const bool is_word = std::ranges::all_of(
      cut.first, [](char letter) { return is_in_word(letter) || letter == '-'; });
  try {
    print_value(context, code);
  } catch (const Error& error) {
    const bool is_python = context.frame().kind == FrameKind::python;
    const bool is_malformed = !is_python || error.cause().starts_with("SyntaxError") ||
                              (cut.rest.empty() && error.cause().starts_with("NameError"));
    const bool reads_as_command = cut.rest.empty() || is_in_word(cut.rest.front());
    const bool is_keyword = is_python && contains(
                                             " if for while with try def class async match "
                                             "import from del raise assert await not lambda ",
                                             fmt::format(" {} ", cut.first));
    const bool is_habit = way_for_command(cut.first).has_value();
    if (error.code() != ErrorCode::evaluation || !is_malformed || contains(code, "\n") ||
        find_command(cut.first) != nullptr || (is_keyword && (!is_habit || contains(code, ":"))) ||
        !(is_habit || (is_word && reads_as_command)) ||
        (!cut.rest.empty() && !is_habit && !is_keyword && names_variable(context, cut.first))) {
      throw;
    }
    command_called(cut.first);
  }
}

Outcome run_alias(CommandContext& context, Cut cut) {
  Script& script = context.script();
  const auto alias = script.aliases.find(cut.first);
  script.run_next(expand_alias(alias->first, alias->second, cut.rest));
  return {};
}

// Returns whether the line has been used up.
bool offer_to_block(CommandContext& context, std::string_view line) {
  std::vector<Block>& blocks = context.script().blocks;
  while (!blocks.empty()) {
    const std::size_t place = blocks.size() - 1;
    const Block block = blocks.back();
    const Block::Verdict verdict = block.take(line);
    if (verdict == Block::Verdict::more) return true;
    blocks.resize(place);
    block.end();
    if (verdict == Block::Verdict::done) return true;
  }
  return false;
}

}  // namespace

Cut cut_command(std::string_view line) {
  line = trim(line);
  std::size_t end = line.starts_with('!') ? 1 : line.find_first_of(" \t\n/", 1);
  if (end == std::string_view::npos && line.size() > 1 && line.ends_with('&'))
    end = line.size() - 1;
  if (end == std::string_view::npos) return {line, {}};
  return {line.substr(0, end), trim(line.substr(end))};
}

void end_block(CommandContext& context) {
  std::vector<Block>& blocks = context.script().blocks;
  const Block block = std::move(blocks.back());
  blocks.pop_back();
  block.end();
}

void read_python(CommandContext& context, std::string_view first_line,
                 const std::function<void(const std::string&)>& run) {
  const auto text = std::make_shared<std::string>(trim(first_line));
  if (contains(*text, "\n") || !(is_unfinished_python(*text) || opens_python_block(*text)))
    return run(*text);
  const auto take = [text, is_compound = std::make_shared<bool>()](std::string_view line) {
    if (!is_unfinished_python(*text)) {
      *is_compound = true;
      if (!continues_python_block(*text, line))
        return trim(line).empty() ? Block::Verdict::done : Block::Verdict::done_before_line;
    }
    *text += fmt::format("\n{}", line);
    const bool goes_on = *is_compound || is_unfinished_python(*text) || opens_python_block(*text);
    return goes_on ? Block::Verdict::more : Block::Verdict::done;
  };
  context.script().blocks.push_back({"... ", take, [text, run] { run(*text); }});
}

Outcome run_line(CommandContext& context, std::string_view line) {
  Script& script = context.script();
  if (offer_to_block(context, line)) return {};
  Cut cut = cut_command(line);
  if (cut.first.empty() || cut.first.starts_with('#')) return {};
  if (std::exchange(script.expects_end, false) && trim(line) == "end") return {};
  // A bare `d` is pdb's `down`; gdb's would delete every breakpoint.
  const Command* command = find_command(cut.first == "d" && cut.rest.empty() ? "down" : cut.first);
  const std::string_view name = command != nullptr ? command->name() : "";
  std::vector<std::string> parts;
  if (name == "commands" || name == "define") {
    for (const std::string_view part : split(trim(line), '\n')) parts.emplace_back(part);
  } else if (name != "alias" && name != "shell") {
    parts = split_commands(line);
  }
  if (parts.size() > 1) {
    std::vector<ScriptLine> lines;
    lines.reserve(parts.size());
    for (std::string& part : parts)
      lines.push_back({.text = std::move(part), .alias = script.current.alias});
    script.run_next(std::move(lines));
    return {};
  }
  if (script.aliases.contains(cut.first) && cut.first != script.current.alias &&
      !cut.rest.starts_with('=')) {
    return run_alias(context, cut);
  }
  if (command == nullptr || is_code(context, *command, cut)) {
    if (!context.stops().focus()) command_called(cut.first);
    if (context.frame().kind == FrameKind::python) {
      read_python(context, line, [&context](const std::string& code) { run_code(context, code); });
    } else {
      run_code(context, std::string(trim(line)));
    }
    return {};
  }
  if (command->usage.empty() && !cut.rest.empty()) {
    throw Error(ErrorCode::usage, fmt::format("`{}` takes no argument", name),
                fmt::format("See `help {}`.", name));
  }
  // `print` shows the expression as it was typed.
  if (command->argument == Argument::expression && name != "print" && name != "pp" &&
      contains(cut.rest, "$") && context.stops().focus()) {
    return command->run(context,
                        context.history().expand(cut.rest, context.session(), context.focus()));
  }
  return command->run(context, cut.rest);
}

bool resumes_program(std::string_view line) {
  const Cut cut = cut_command(line);
  const Command* command = find_command(cut.first);
  return command != nullptr && !cut_word(cut.rest).first.ends_with('=') &&
         contains(
             " continue step next finish until advance stepi nexti signal detach restart quit ",
             fmt::format(" {} ", command->name()));
}

void run_in_frame(CommandContext& context, const FrameRef& frame, std::string_view line) {
  Script& script = context.script();
  const FrameRef before = context.focus();
  const ScriptLine outer = script.current;
  std::deque<ScriptLine> waiting = std::exchange(script.queue, {});
  const auto restore = [&] {
    script.queue = std::move(waiting);
    script.current = outer;
    context.stops().set_focus(before);
  };
  try {
    context.stops().set_focus(frame);
    script.run_next({{std::string(line)}});
    while (!script.queue.empty()) {
      script.current = std::move(script.queue.front());
      script.queue.pop_front();
      const std::string text = script.current.text;
      const std::string_view word = cut_command(text).first;
      if (resumes_program(text) || word == "all" || word.starts_with("rank")) {
        throw Error(ErrorCode::wrong_state, fmt::format("`{}` can't be applied in turn", word),
                    "Select the thread or the frame, and then give the command.");
      }
      run_line(context, text);
    }
  } catch (const Error&) {
    restore();
    throw;
  }
  restore();
}

}  // namespace sonde::commands
