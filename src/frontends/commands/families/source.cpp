
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <filesystem>

#include "base/files.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "frontends/commands/habits.h"
#include "frontends/commands/source_files.h"
#include "frontends/commands/source_text.h"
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

// Where a Python function or class begins. Nothing if Python can't run.
std::optional<Site> python_definition(CommandContext& context, const std::string& name) {
  try {
    const std::string call = fmt::format("$definition({})", name);
    const std::string found =
        context.session().evaluate(nearest_python_frame(context), call, true).text;
    const auto [line, file] = cut_word(found);
    if (!parse_integer(line)) return std::nullopt;
    return Site{.function = name, .file = std::string(file), .line = number_from(line, "a line")};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost || error.code() == ErrorCode::program_gone) throw;
    return std::nullopt;
  }
}

std::optional<Site> native_definition(CommandContext& context, const std::string& name) {
  for (const Breakpoint& breakpoint : context.session().breakpoints()) {
    for (const Site& site : breakpoint.sites) {
      if (site.function == name && site.line > 0) return site;
    }
  }
  for (const Site& site : context.session().find_function(context.process(), name)) {
    if (site.line > 0) return site;
  }
  return std::nullopt;
}

// A line in the function, in the selected frame's language if both have one of that name.
std::optional<Site> definition_of(CommandContext& context, const std::string& name) {
  for (const NumberedFrame& numbered : context.stack()) {
    const Frame& frame = numbered.frame;
    if (frame.function == name && frame.line > 0)
      return Site{.function = name, .file = frame.file, .line = frame.line};
  }
  if (!std::ranges::all_of(name, [](char c) { return is_in_word(c) || c == '.' || c < 0; }))
    return native_definition(context, name);
  const bool in_python = context.frame().kind == FrameKind::python;
  std::optional<Site> site = (in_python ? python_definition : native_definition)(context, name);
  return site ? site : (in_python ? native_definition : python_definition)(context, name);
}

ListPosition around_function(CommandContext& context, const std::string& name) {
  if (const std::optional<Site> site = definition_of(context, name))
    return around(site->file, site->line);
  throw Error(ErrorCode::usage, fmt::format("no function called {} has source lines", name),
              "Its code must be loaded, and built with -g.");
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

std::vector<std::string> lines_of_source(const std::string& file) {
  if (auto lines = read_source(file)) return std::move(*lines);
  throw Error(ErrorCode::usage, fmt::format("the source {} can't be read", file),
              "If it has moved, name its folder with `directory`.");
}

void show_lines(CommandContext& context, ListPosition wanted) {
  const std::vector<std::string> lines = lines_of_source(wanted.file);
  const int length = static_cast<int>(lines.size());
  if (wanted.first > length) {
    throw Error(ErrorCode::usage,
                fmt::format("{} ends at line {}", short_path(wanted.file), length),
                "`list .` goes back to the current line.");
  }
  wanted.last = std::min(wanted.last, length);
  Listing listing{
      wanted.file, wanted.first, {lines.begin() + wanted.first - 1, lines.begin() + wanted.last}};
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
}

Outcome list(CommandContext& context, std::string_view text) {
  show_lines(context, wanted_lines(context, text));
  return {.again = text == "-" ? "list -" : "list"};
}

void show_definition(CommandContext& context, const Site& site) {
  const std::vector<std::string> lines = lines_of_source(site.file);
  const auto [first, last] = site.line > std::ssize(lines)
                                 ? std::pair(site.line, site.line)
                                 : extent_of_definition(lines, site.file, site.function, site.line);
  show_lines(context, {site.file, first, last});
}

Outcome list_whole(CommandContext& context, std::string_view name) {
  if (name.empty()) {
    around_focus(context);
    const Frame frame = context.frame();
    show_definition(context, {.function = frame.function, .file = frame.file, .line = frame.line});
  } else if (!list_definition(context, std::string(name))) {
    around_function(context, std::string(name));
  }
  return {};
}

std::string existing_folder(std::string_view text) {
  std::string folder = path_from(text);
  if (std::error_code error; std::filesystem::is_directory(folder, error)) return folder;
  throw Error(ErrorCode::usage, fmt::format("there is no folder {}", folder),
              "Give the folder that has the sources now.");
}

Outcome add_source_folders(CommandContext& context, std::string_view text) {
  SourceSearch search = source_search();
  const std::vector<std::string_view> folders = split(text, ':');
  for (auto each = folders.rbegin(); each != folders.rend() && !text.empty(); ++each) {
    const std::string folder = existing_folder(trim(*each));
    std::erase(search.folders, folder);
    search.folders.insert(search.folders.begin(), folder);
  }
  if (text.empty()) search.folders.clear();
  set_source_search(std::move(search));
  return show_source_search(context);
}

// Either path may be quoted.
void substitute_path(std::string_view text) {
  Cut cut = cut_word(text);
  if (text.starts_with('"') || text.starts_with('\'')) {
    const std::size_t end = std::min(end_of_string(text, 0), text.size());
    cut = {text.substr(0, end), trim(text.substr(end))};
  }
  if (cut.rest.empty()) {
    throw Error(ErrorCode::usage, "`set substitute-path` needs two folders",
                "For example: set substitute-path /build/project ~/project");
  }
  SourceSearch search = source_search();
  const std::string from = path_from(cut.first);
  std::erase_if(search.substitutions, [&](const auto& each) { return each.first == from; });
  search.substitutions.emplace_back(from, existing_folder(cut.rest));
  set_source_search(std::move(search));
}

Outcome unset(CommandContext& /*context*/, std::string_view text) {
  const auto [name, from] = cut_word(text);
  if (name != "substitute-path") {
    throw Error(ErrorCode::usage, "`unset` takes substitute-path",
                std::string(way_for_setting(name).value_or("`undisplay` removes a display.")));
  }
  SourceSearch search = source_search();
  std::erase_if(search.substitutions, [path = from](const auto& each) {
    return path.empty() || each.first == path_from(path);
  });
  set_source_search(std::move(search));
  return {};
}

Outcome disassemble_function(CommandContext& context, const std::string& name) {
  constexpr int most_instructions = 5000;
  const std::vector<Site> sites = context.session().find_function(context.process(), name);
  if (sites.empty()) {
    throw Error(ErrorCode::usage, fmt::format("no native function called {} is loaded", name),
                "For a Python function: py __import__('dis').dis(FUNCTION)");
  }
  for (const Site& site : sites) {
    std::vector<Instruction> instructions =
        context.session().disassemble(context.process(), site.address, 0, most_instructions);
    const auto is_past = [&](const Instruction& each) {
      return each.function != instructions.front().function;
    };
    instructions.erase(std::ranges::find_if(instructions, is_past), instructions.end());
    context.view().instructions(instructions, context.frame().pc);
  }
  return {};
}

Outcome disassemble(CommandContext& context, std::string_view text) {
  // gdb's modifiers ask for source and bytes, which are always shown.
  if (text.starts_with('/')) text = cut_word(text).rest;
  if (!text.empty() && !contains("0123456789-", text.substr(0, 1)))
    return disassemble_function(context, std::string(text));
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
    Command{"longlist ll", list_whole, "[FUNCTION]", "Show a whole function; by default, this one",
            "", "ll\nll Scale.forward", Argument::location},
    Command{
        "directory dir", add_source_folders, "[FOLDER[:FOLDER...]]",
        "Look in these folders for sources that have moved",
        "Alone, it forgets them all. `set substitute-path OLD NEW` replaces the start of paths.",
        "directory ~/project/src"},
    Command{"unset", unset, "substitute-path [OLD]", "Forget substitute paths", "",
            "unset substitute-path"},
    Command{"disassemble disas", disassemble, "[FUNCTION | [0xADDRESS] [COUNT]]",
            "Show machine code, by default around this instruction", "",
            "disassemble 0x401136 20\ndisassemble saxpy"},
};

}  // namespace

bool list_definition(CommandContext& context, const std::string& name) {
  const std::optional<Site> site = definition_of(context, name);
  if (site) show_definition(context, *site);
  return site.has_value();
}

Outcome show_source_search(CommandContext& context) {
  const SourceSearch& search = source_search();
  context.view().message(search.folders.empty() ? "Sources are looked for where they were compiled."
                                                : fmt::format("Sources are looked for in: {}",
                                                              fmt::join(search.folders, ", ")));
  for (const auto& [from, to] : search.substitutions)
    context.view().message(fmt::format("{} stands for {}", to, from));
  return {};
}

bool change_setting(CommandContext& context, std::string_view text) {
  const auto [name, value] = cut_word(text);
  if (value.starts_with('=') || cut_word(value).first.ends_with('=')) return false;
  if (name == "substitute-path") {
    substitute_path(value);
    return true;
  }
  if (name == "directories") {
    add_source_folders(context, value);
    return true;
  }
  const std::optional<std::string_view> way = way_for_setting(name);
  if (way && !way->empty())
    throw Error(ErrorCode::usage, fmt::format("Sonde has no setting {}", name), std::string(*way));
  return way.has_value();
}

Family source_commands() {
  return {"Source", source_table};
}

}  // namespace sonde::commands
