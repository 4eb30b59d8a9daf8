#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/source_files.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

constexpr int page = 10;

ListPosition around(std::string file, int line) {
  const int first = std::max(1, line - page / 2);
  return {std::move(file), first, first + page - 1};
}

std::string find_source(CommandContext& context, const std::string& name) {
  if (is_regular_file(name)) return absolute_path(name, current_folder());
  for (const std::string& path : context.session().source_files()) {
    if (path == name || path.ends_with("/" + name)) return path;
  }
  throw Error(ErrorCode::usage, fmt::format("no source file called {} is known", name),
              "Give its path from the working folder.");
}

ListPosition around_function(CommandContext& context, const std::string& name) {
  for (const NumberedFrame& numbered : context.stack()) {
    const Frame& frame = numbered.frame;
    if (frame.function == name && frame.line > 0) return around(frame.file, frame.line);
  }
  for (const Breakpoint& breakpoint : context.session().breakpoints()) {
    for (const Site& site : breakpoint.sites) {
      if (site.function == name && site.line > 0) return around(site.file, site.line);
    }
  }
  throw misuse("list", fmt::format("{} is not on the stack and has no breakpoint", name));
}

ListPosition around_focus(CommandContext& context) {
  const Frame frame = context.frame();
  if (frame.line > 0) return around(frame.file, frame.line);
  throw Error(ErrorCode::wrong_state, fmt::format("{} has no source lines", frame.function),
              "Rebuild it with -g, or use `disassemble`.");
}

ListPosition wanted_lines(CommandContext& context, std::string_view text) {
  const std::optional<ListPosition> last = context.listed();
  if (text == "." || (!last && (text.empty() || text == "-"))) return around_focus(context);
  if (last && text.empty()) return {last->file, last->last + 1, last->last + page};
  if (last && text == "-") {
    if (last->first == 1) throw Error(ErrorCode::usage, "this is the start of the file");
    return {last->file, std::max(1, last->first - page), last->first - 1};
  }
  const std::size_t comma = text.rfind(',');
  const Location location = parse_location(trim(text.substr(0, comma)), context.current_file());
  if (location.kind != Location::Kind::line) return around_function(context, std::string(text));
  std::string file = find_source(context, location.file);
  if (comma == std::string_view::npos) return around(std::move(file), location.line);
  return {std::move(file), location.line,
          number_from(text.substr(comma + 1), "the last line to list", location.line)};
}

Outcome list(CommandContext& context, std::string_view text) {
  ListPosition wanted = wanted_lines(context, text);
  const auto lines = read_source(wanted.file);
  if (!lines) {
    throw Error(ErrorCode::usage, fmt::format("the source {} can't be read", wanted.file),
                "It has moved, or the code did not come from a file.");
  }
  const int length = static_cast<int>(lines->size());
  if (wanted.first > length) {
    throw Error(ErrorCode::usage,
                fmt::format("{} ends at line {}", short_path(wanted.file), length),
                "`list .` goes back to the current line.");
  }
  wanted.last = std::min(wanted.last, length);
  Listing listing{
      wanted.file, wanted.first, {lines->begin() + wanted.first - 1, lines->begin() + wanted.last}};
  if (context.stops().focus()) {
    if (const Frame frame = context.frame(); frame.file == wanted.file)
      listing.current = frame.line;
  }
  for (const Breakpoint& breakpoint : context.session().breakpoints()) {
    for (const Site& site : breakpoint.sites) {
      if (site.file == wanted.file) listing.breakpoint_lines.push_back(site.line);
    }
  }
  context.view().listing(listing);
  context.listed() = wanted;
  return {.again = text == "-" ? "list -" : "list"};
}

Outcome disassemble(CommandContext& context, std::string_view text) {
  constexpr int before = 4;
  constexpr int usual_count = 12;
  const Frame frame = context.frame();
  Cut cut = cut_word(text);
  std::optional<Address> start;
  if (cut.first.starts_with("0x")) {
    start = parse_hex(cut.first);
    if (!start) throw misuse("disassemble", fmt::format("{} is not an address", cut.first));
  } else if (frame.kind == FrameKind::python) {
    throw Error(ErrorCode::wrong_state, "a Python frame has no machine code",
                "Select a native frame (`bt --all` shows them), or give an address.");
  } else {
    cut.rest = text;
  }
  const int count = cut.rest.empty() ? usual_count : count_from(cut.rest);
  const int offset = start ? 0 : -std::min(before, count / 2);
  const std::vector<Instruction> instructions =
      context.session().disassemble(context.process(), start.value_or(frame.pc), offset, count);
  if (instructions.empty()) {
    throw Error(ErrorCode::memory_fault,
                fmt::format("there is no code at {:#x}", start.value_or(frame.pc)));
  }
  context.view().instructions(instructions, frame.pc);
  return {};
}

constexpr std::array source_table = {
    Command{"list l", list, "[LOCATION[,LAST] | - | .]", "Show source",
            "Alone, it shows the lines around this one, and then those that follow. - goes\n"
            "backwards, and . returns to this line.",
            "list ops.cu:20\nlist 10,40\nlist -", Argument::location},
    Command{"disassemble disas", disassemble, "[0xADDRESS] [COUNT]",
            "Show machine code, by default around this instruction", "",
            "disassemble 0x401136 20\ndisassemble"},
};

}  // namespace

Family source_commands() {
  return {"Source", source_table};
}

}  // namespace sonde::commands
