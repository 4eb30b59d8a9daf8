#include <fmt/format.h>

#include <array>
#include <tuple>

#include "base/brackets.h"
#include "base/text.h"
#include "frontends/commands/formats.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

void evaluate_in(CommandContext& context, const FrameRef& frame, std::string_view text) {
  const std::string expression(text);
  context.view().value(expression, context.session().evaluate(frame, expression, true));
}

// Adds it to the history. `wrapper` names a function of the agent's to evaluate it with.
Value remembered_value(CommandContext& context, const FrameRef& frame, std::string_view text,
                       std::string_view wrapper = {}) {
  ValueHistory& history = context.history();
  if (const ValueHistory::Entry* entry = history.named_by(text)) {
    Value kept = entry->value;
    kept.handle = 0;
    return kept;
  }
  std::string expression = history.expand(text, context.session(), frame);
  if (!wrapper.empty()) expression = fmt::format("${}({})", wrapper, expression);
  const FrameKind kind = context.session().stack(frame.thread).at(frame.index).kind;
  Value value = context.session().evaluate(frame, expression, true);
  if (!value.text.empty() || !value.type.empty()) history.add(std::string(text), value, kind);
  return value;
}

Outcome print(CommandContext& context, std::string_view text) {
  require(text, "print", "an expression");
  if (!text.starts_with('/')) {
    print_value(context, text);
    return {};
  }
  auto [format, expression] = cut_word(text);
  if (expression.empty()) expression = "$";
  const bool is_own = format.size() == 2 && contains(format_letters, format.substr(1));
  if (!is_own && format != "/s" && format != "/f" && format != "/r") {
    throw Error(
        ErrorCode::usage, fmt::format("`print` has no format {}", format),
        "It has /x, /d, /u, /o, /t, /z, /c, /a, /s, /f and /r. `x` takes a count and a size.");
  }
  const FrameRef frame = context.focus();
  const bool is_native = context.frame().kind != FrameKind::python;
  if (is_native && (format == "/r" || format == "/s" || format == "/a")) {
    const std::string expanded = context.history().expand(expression, context.session(), frame);
    context.view().value(std::string(expression),
                         {.text = std::string(trim(context.session().gdb_command(
                              frame, fmt::format("output{} {}", format, expanded))))});
    return {};
  }
  Value value = remembered_value(context, frame, expression);
  if (is_own) value.text = in_format(context.session(), frame, value, format[1]);
  context.view().value(std::string(expression), value);
  return {};
}

Outcome pretty_print(CommandContext& context, std::string_view text) {
  require(text, "pp", "an expression");
  const FrameRef frame = context.focus();
  std::optional<Value> value;
  try {
    if (context.frame().kind == FrameKind::python)
      value = remembered_value(context, frame, text, "pp");
  } catch (const Error& error) {
    // A core, or a place where Python can't run, still has the value's members.
    const bool has_run = error.code() == ErrorCode::evaluation && error.remedy().empty();
    if (has_run) throw;
  }
  if (!value) {
    value = remembered_value(context, frame, text);
    value->text = indented(context.session(), *value);
  }
  context.view().value(std::string(text), *value);
  return {};
}

Outcome returned_value(CommandContext& context, std::string_view /*none*/) {
  print_value(context, "$_retval");
  return {};
}

Outcome python(CommandContext& context, std::string_view text) {
  require(text, "py", "an expression");
  context.view().value(std::string(text),
                       remembered_value(context, nearest_python_frame(context), text));
  return {};
}

Outcome assign(CommandContext& context, std::string_view text) {
  if (const Cut cut = cut_word(text); cut.first == "var" || cut.first == "variable") {
    if (!cut.rest.starts_with('=')) text = cut.rest;
  }
  if (change_setting(context, text)) return {};
  const std::optional<Assignment> parts = cut_assignment(text);
  if (!parts || parts->target.empty() || parts->value.empty())
    throw misuse("set", "`set` needs TARGET = VALUE");
  const std::string target(parts->target);
  Session& session = context.session();
  if (parts->sign == "=") {
    context.view().value(target,
                         session.assign(context.focus(), target, std::string(parts->value)));
    return {};
  }
  Value value = session.evaluate(context.focus(), std::string(text), true);
  // In Python it is a statement, which has no value. A call in the target is not made again.
  if (value.text.empty())
    value = contains(target, "(") ? Value{.text = "<assigned>"}
                                  : session.evaluate(context.focus(), target, true);
  context.view().value(target, value);
  return {};
}

Outcome whatis(CommandContext& context, std::string_view text) {
  require(text, "whatis", "an expression");
  context.view().message(
      context.session().evaluate(context.focus(), fmt::format("$whatis({})", text), true).type);
  return {};
}

Outcome locals(CommandContext& context, std::string_view /*none*/) {
  context.view().variables(context.session().locals(context.focus()));
  return {};
}

Outcome display(CommandContext& context, std::string_view text) {
  std::vector<Display>& displays = context.displays();
  if (!text.empty()) {
    evaluate_in(context, context.focus(), text);
    const int number = displays.empty() ? 1 : displays.back().number + 1;
    displays.push_back({number, std::string(text), context.frame().kind});
    return {};
  }
  if (displays.empty()) context.view().message("Nothing is displayed.");
  for (const Display& shown : displays) {
    context.view().message(
        fmt::format("{}: {}  (in {} frames)", shown.number, shown.expression, name_of(shown.kind)));
  }
  return {};
}

Outcome undisplay(CommandContext& context, std::string_view text) {
  const std::size_t removed = std::erase_if(context.displays(), [&](const Display& shown) {
    return text.empty() || shown.expression == text || std::to_string(shown.number) == text;
  });
  if (removed == 0 && !text.empty()) {
    throw Error(ErrorCode::usage, fmt::format("{} is not displayed", text),
                "`display` lists what is.");
  }
  return {};
}

constexpr std::array values_table = {
    Command{"print p call inspect output !", print, "[/FORMAT] EXPRESSION",
            "Evaluate in the selected frame, in its language",
            "In a Python frame it runs statements too. A line that is no command is printed as it\n"
            "stands. FORMAT is one of gdb's, such as x for hexadecimal or t for binary. $ is the\n"
            "last value printed, and $1 the first. Ctrl-C cancels an evaluation.",
            "print x[i] * a\np [t.shape for t in batch]\np/x flags\np *$", Argument::expression},
    Command{"pp", pretty_print, "EXPRESSION", "Like `print`, over several lines",
            "In Python it is pprint's layout.", "pp config", Argument::expression},
    Command{"retval rv", returned_value, "", "Show again what `finish` has returned", "", "retval"},
    Command{"py", python, "EXPRESSION", "Evaluate in the nearest Python frame", "",
            "py self.weight.shape"},
    Command{"set", assign, "TARGET = VALUE", "Assign in the selected frame", "",
            "set n = 4\nset y[i] *= 2", Argument::expression},
    Command{"whatis", whatis, "EXPRESSION", "Show an expression's type", "", "whatis x",
            Argument::expression},
    Command{"locals args a", locals, "", "Show the selected frame's arguments and variables", "",
            "locals"},
    Command{"display", display, "[EXPRESSION]", "Show an expression at every stop, or list those",
            "It is shown in frames of the kind that it was made in, wherever it has a value.",
            "display y[i]", Argument::expression},
    Command{"undisplay", undisplay, "[NUMBER | EXPRESSION]",
            "Stop showing an expression; by default, all", "", "undisplay 1"},
};

}  // namespace

void print_value(CommandContext& context, std::string_view expression) {
  context.view().value(std::string(expression),
                       remembered_value(context, context.focus(), expression));
}

FrameRef nearest_python_frame(CommandContext& context) {
  const FrameRef focus = context.focus();
  const std::vector<Frame> frames = context.session().stack(focus.thread);
  // Callers come before callees, and the user's frames before hidden ones.
  std::optional<std::size_t> nearest;
  const auto rank = [&](std::size_t i) {
    const bool callee = i < focus.index;
    return std::tuple(i != focus.index && frames[i].hidden(), callee,
                      callee ? focus.index - i : i - focus.index);
  };
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].kind == FrameKind::python && (!nearest || rank(i) < rank(*nearest))) nearest = i;
  }
  if (!nearest) {
    throw Error(ErrorCode::wrong_state, "this thread has no Python frame",
                "`threads` shows where the others are.");
  }
  return {focus.thread, *nearest};
}

Family value_commands() {
  return {"Values", values_table};
}

}  // namespace sonde::commands
