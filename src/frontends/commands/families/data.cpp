// Tensors, arrays, and a value across a kernel's threads.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/lanes.h"
#include "frontends/commands/saved_breakpoints.h"
#include "frontends/commands/table.h"
#include "frontends/commands/warps.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

std::string call(CommandContext& context, std::string_view function, std::string_view argument) {
  return context.session()
      .evaluate(context.focus(), fmt::format("${}({})", function, argument), true)
      .text;
}

Outcome stats(CommandContext& context, std::string_view text) {
  require(text, "stats", "an expression");
  context.view().value(std::string(text), {.text = call(context, "stats", text)});
  return {};
}

Outcome plot(CommandContext& context, std::string_view text) {
  const auto [first, rest] = cut_word(text);
  const bool is_histogram = first == "--histogram";
  require(is_histogram ? rest : text, "plot", "an expression");
  context.view().message(is_histogram ? call(context, "histogram", rest)
                                      : call(context, "plot", text));
  return {};
}

Outcome save(CommandContext& context, std::string_view text) {
  if (const auto [first, file] = cut_word(text);
      first == "breakpoints" && !file.empty() && !contains(file, ".npy")) {
    save_breakpoints(context, path_from(file));
    return {};
  }
  const bool is_quoted = text.ends_with('"') && text.size() > 1;
  const std::size_t start = is_quoted ? text.rfind('"', text.size() - 2) : text.rfind(' ');
  if (start == std::string_view::npos || start == 0)
    throw misuse("save", "`save` needs an expression and a file");
  std::string path(text.substr(start + 1, text.size() - start - (is_quoted ? 2 : 1)));
  if (!path.ends_with(".npy")) throw misuse("save", "the file's name must end in .npy");
  path = absolute_path(path, current_folder());
  context.view().message(
      call(context, "save", fmt::format("{}\n{}", path, trim(text.substr(0, start)))));
  return {};
}

Outcome formatters(CommandContext& context, std::string_view text) {
  require(text, "formatters", "a file");
  context.view().message(call(context, "formatters", absolute_path(text, current_folder())));
  return {};
}

Outcome lanes(CommandContext& context, std::string_view text) {
  if (text.empty()) {
    context.view().variables(list_lanes(context));
    return {};
  }
  const auto [first, rest] = cut_word(text);
  const bool whole_block = first == "--block";
  const std::string expression(whole_block ? rest : text);
  require(expression, "lanes", "an expression");
  std::vector<Variable> rows;
  for (Lane& lane : read_lanes(context.session(), context.focus(), expression,
                               {.whole_block = whole_block, .starts_threads = true})) {
    rows.push_back({to_string(lane.thread), std::move(lane.value)});
  }
  context.view().variables(rows);
  return {};
}

// These run in the interpreter, so any Python frame of the thread will do.
std::string call_in_python(CommandContext& context, std::string_view function,
                           std::string_view argument) {
  const ThreadRef thread = context.focus().thread;
  const std::vector<Frame> frames = context.session().stack(thread);
  const auto python = std::ranges::find(frames, FrameKind::python, &Frame::kind);
  if (python == frames.end()) {
    throw Error(ErrorCode::wrong_state, "this thread has no Python frame",
                "`threads` shows where the others are.");
  }
  const FrameRef frame{thread, static_cast<std::size_t>(python - frames.begin())};
  return context.session().evaluate(frame, fmt::format("${}({})", function, argument), true).text;
}

Outcome origin(CommandContext& context, std::string_view text) {
  const std::string expression(text);
  if (expression.empty()) {
    context.view().message(call_in_python(context, "origin", ""));
  } else {
    context.view().origin(expression, context.session().origin(context.focus(), expression));
  }
  return {};
}

Outcome reload(CommandContext& context, std::string_view module) {
  context.view().message(call_in_python(context, "reload", module));
  return {};
}

Outcome jump(CommandContext& context, std::string_view text) {
  require(text, "jump", "a line");
  const int line = number_from(text, "a line");
  if (context.frame().kind != FrameKind::python ||
      context.focus().index != first_shown(context.session().stack(context.focus().thread))) {
    throw Error(ErrorCode::wrong_state, "only the innermost frame can jump, and only in Python");
  }
  call(context, "jump", std::to_string(line));
  context.select_frame(context.focus().index);
  return {};
}

constexpr std::array data_table = {
    Command{
        "stats", stats, "EXPRESSION", "Show an array's minimum, maximum, mean, NaNs and infinities",
        "It takes a tensor or an array of any layer, a slice of one, a container of numbers, or\n"
        "a pointer with a shape, which is written POINTER@(ROWS, COLUMNS).",
        "stats self.weight.grad\nstats input[0, 2:8]\nstats y@(n)", Argument::expression},
    Command{"plot", plot, "[--histogram] EXPRESSION",
            "Draw a matrix as a heat map, or any array as a histogram", "",
            "plot attention[0, 0]\nplot --histogram weights", Argument::expression},
    Command{
        "save", save, "EXPRESSION FILE.npy", "Write a tensor or an array to a file for NumPy",
        "Put a name that has blanks in double quotes. `save breakpoints FILE` writes the commands\n"
        "that set the breakpoints again, for `source`.",
        "save x@(rows, columns) x.npy\nsave breakpoints stops.sonde", Argument::expression},
    Command{"lanes", lanes, "[[--block] EXPRESSION]",
            "Show an expression in each thread of the warp or the block",
            "With none, it shows where each lane of the warp is.", "lanes sum\nlanes --block x[i]",
            Argument::expression},
    Command{"formatters", formatters, "FILE", "Load your own ways of showing C++ types",
            "The file's first line is `sonde formatters 1`. Each other line is one of:\n"
            "  geo::Point = text ({x}, {y})\n  Buffer = items data[size]\n"
            "  Matrix = array cells[rows, columns]",
            "formatters types.txt"},
    Command{
        "origin", origin, "[ELEMENT]", "Name the write that gave an element its value",
        "On the CPU device it names the kernel's line, block and thread. It knows the current\n"
        "launch, and with --track-writes the whole run. Alone, in PyTorch's backward pass, it "
        "names\n"
        "the forward line that made the node. That line is recorded while there is a breakpoint "
        "in\n"
        "a function with `backward` in its name, while `catch nan` is set, and in anomaly mode.",
        "origin out[3]\norigin", Argument::expression},
    Command{
        "reload", reload, "[MODULE]", "Replace Python functions with those now in their files",
        "By default, in all your modules. Imported names and live instances get the new code. A\n"
        "syntax error changes nothing.",
        "reload\nreload model"},
    Command{"jump j", jump, "LINE", "Make a line of this Python frame the next to run", "",
            "jump 12"},
};

}  // namespace

Family data_commands() {
  return {"Data and edits", data_table};
}

}  // namespace sonde::commands
