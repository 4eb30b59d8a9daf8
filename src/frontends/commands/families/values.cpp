#include <fmt/core.h>

#include <array>
#include <tuple>

#include "base/text.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

void evaluate_in(CommandContext& context, const FrameRef& frame, std::string_view text) {
  const std::string expression(text);
  context.view().value(expression, context.session().evaluate(frame, expression, true));
}

Outcome print_in_hex(CommandContext& context, std::string_view text) {
  require(text, "print", "an expression");
  const std::string expression(text);
  Value value = context.session().evaluate(context.focus(), expression, true);
  // A char reads "97 'a'".
  if (const auto number = parse_integer(cut_word(value.text).first)) {
    value.text = fmt::format("{:#x}", *number);
  } else if (!value.text.starts_with("0x")) {
    throw Error(ErrorCode::usage, fmt::format("{} is not an integer of up to 63 bits", expression),
                "For native data, `gdb print/x` takes any type.");
  }
  context.view().value(expression, value);
  return {};
}

Outcome print(CommandContext& context, std::string_view text) {
  require(text, "print", "an expression");
  if (text.starts_with('/')) {
    const auto [format, expression] = cut_word(text);
    if (format == "/x") return print_in_hex(context, expression);
    throw Error(ErrorCode::usage, fmt::format("`print` has the format /x, but not {}", format),
                fmt::format("For native data, use: gdb print{}", text));
  }
  evaluate_in(context, context.focus(), text);
  return {};
}

Outcome python(CommandContext& context, std::string_view text) {
  require(text, "py", "an expression");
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
  evaluate_in(context, {focus.thread, *nearest}, text);
  return {};
}

// The first = that is outside brackets and strings and is no part of a comparison.
std::size_t find_assignment(std::string_view text) {
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote != 0) {
      if (letter == '\\') ++i;
      if (letter == quote) quote = 0;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (letter == '(' || letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ')' || letter == ']' || letter == '}') {
      --depth;
    } else if (letter == '=' && depth == 0) {
      const std::string_view left = text.substr(0, i);
      const bool shifts = left.ends_with("<<") || left.ends_with(">>");
      const bool compares = text.substr(i).starts_with("==") ||
                            (i > 0 && !shifts && contains("!<>=", text.substr(i - 1, 1)));
      if (!compares) return i;
    }
  }
  return std::string_view::npos;
}

Outcome assign(CommandContext& context, std::string_view text) {
  if (const Cut cut = cut_word(text); cut.first == "var" || cut.first == "variable") {
    if (!cut.rest.starts_with('=')) text = cut.rest;
  }
  const std::size_t equals = find_assignment(text);
  if (equals == std::string_view::npos) throw misuse("set", "`set` needs TARGET = VALUE");
  // In "n += 1", the operator is "+".
  const std::size_t sign = text.substr(0, equals).find_last_not_of("+-*/%&|^<>@") + 1;
  const std::string target(trim(text.substr(0, sign)));
  std::string value(trim(text.substr(equals + 1)));
  if (target.empty() || value.empty()) throw misuse("set", "`set` needs TARGET = VALUE");
  if (sign < equals) {
    value = fmt::format("({}) {} ({})", target, text.substr(sign, equals - sign), value);
  }
  context.view().value(target, context.session().assign(context.focus(), target, value));
  return {};
}

Outcome whatis(CommandContext& context, std::string_view text) {
  require(text, "whatis", "an expression");
  context.view().message(context.session().evaluate(context.focus(), std::string(text), true).type);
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
    Command{"print p pp call !", print, "[/x] EXPRESSION",
            "Evaluate in the selected frame, in its language",
            "In a Python frame it runs statements too. /x shows an integer in hexadecimal. Ctrl-C\n"
            "cancels an evaluation.",
            "print x[i] * a\np [t.shape for t in batch]\np threadIdx", Argument::expression},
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

Family value_commands() {
  return {"Values", values_table};
}

}  // namespace sonde::commands
