// Raw memory and types. Sonde works out the address, and gdb does the rest.
#include <fmt/format.h>

#include <array>

#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

// gdb knows registers, functions and the addresses of arrays, for which this gives nothing.
std::optional<Address> address_in(const Value& value) {
  if (value.elements) return value.elements->start;
  if (value.address) return value.address;
  const std::string_view number = cut_word(value.text).first;
  if (number.starts_with("0x")) return parse_hex(number);
  return parse_integer(number);
}

Outcome examine(CommandContext& context, std::string_view text) {
  const auto [format, expression] = text.starts_with('/') ? cut_word(text) : Cut{{}, text};
  std::string place(expression);
  if (!expression.empty() && !expression.starts_with('$')) {
    const Value value = context.session().evaluate(context.focus(), place, true);
    if (const std::optional<Address> address = address_in(value)) {
      place = fmt::format("{}", *address);
    } else if (context.frame().kind == FrameKind::python) {
      throw Error(ErrorCode::usage, fmt::format("{} is no address and no array", expression),
                  fmt::format("For the object itself: x{} id({})", format, expression));
    }
  }
  ask_gdb(context, fmt::format("x{} {}", format, place));
  return {.again = fmt::format("x{}", format.empty() ? "/1" : format)};
}

Outcome describe_type(CommandContext& context, std::string_view text) {
  require(text, "ptype", "an expression or a type");
  if (context.frame().kind != FrameKind::python)
    return ask_gdb(context, fmt::format("ptype {}", text));
  context.view().message(
      context.session().evaluate(context.focus(), fmt::format("$ptype({})", text), true).text);
  return {};
}

Outcome in_native_frame(CommandContext& context, std::string_view command, std::string_view text) {
  require(text, command, "arguments");
  if (context.frame().kind == FrameKind::python) {
    throw Error(ErrorCode::wrong_state, fmt::format("`{}` is gdb's, for native frames", command),
                "Select one, or write it in Python: print(f\"{x:.2f}\")");
  }
  return ask_gdb(context, fmt::format("{} {}", command, text));
}

Outcome print_formatted(CommandContext& context, std::string_view text) {
  return in_native_frame(context, "printf", text);
}

Outcome find_bytes(CommandContext& context, std::string_view text) {
  return in_native_frame(context, "find", text);
}

Outcome dump_bytes(CommandContext& context, std::string_view text) {
  return in_native_frame(context, "dump", text);
}

Outcome write_core(CommandContext& context, std::string_view text) {
  const FrameRef frame = context.focus();
  const std::string path =
      path_from(text.empty() ? fmt::format("core.{}", frame.thread.process) : std::string(text));
  context.session().save_core(frame.thread.process, path);
  context.view().message(fmt::format("Saved a core. To open it: sonde core {}", path));
  return {};
}

constexpr std::array memory_table = {
    Command{
        "x", examine, "[/FORMAT] [ADDRESS]", "Show memory, as gdb does",
        "FORMAT is a count, a letter such as x, d, f, s or i, and a size: b, h, w or g. ADDRESS\n"
        "is any expression for a pointer, a number or an array, in Python too.",
        "x/8fw y\nx/s name\nx/4gx id(item)", Argument::expression},
    Command{"ptype", describe_type, "EXPRESSION | TYPE", "Show a type with its members", "",
            "ptype Config\nptype/o *node", Argument::expression},
    Command{"printf", print_formatted, "\"FORMAT\", ARGUMENT...",
            "Show native values as C's printf does", "", "printf \"%d of %d\\n\", i, n",
            Argument::expression},
    Command{"find", find_bytes, "START, +LENGTH, VALUE...", "Search native memory", "",
            "find /w &table[0], +4096, 0xdeadbeef", Argument::expression},
    Command{"dump", dump_bytes, "memory FILE START END", "Write native memory to a file", "",
            "dump memory out.bin buffer buffer+64", Argument::expression},
    Command{"gcore generate-core-file", write_core, "[FILE]", "Save a core, for `sonde core`", "",
            "gcore before.core"},
};

}  // namespace

Outcome ask_gdb(CommandContext& context, const std::string& command) {
  std::string answer = context.session().gdb_command(context.focus(), command);
  while (answer.ends_with('\n')) answer.pop_back();
  if (!answer.empty()) context.view().message(answer);
  return {};
}

Family memory_commands() {
  return {"Memory and types", memory_table};
}

}  // namespace sonde::commands
