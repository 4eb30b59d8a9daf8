// Lines that are yet to run, and what the user has defined: aliases and breakpoints' commands.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"

namespace sonde::commands {

struct ScriptLine {
  std::string text;
  std::string origin;       // "init:3", for an error; empty if it was typed
  std::string alias;        // the one that it came from, which is not expanded in it again
  int depth = 0;            // of aliases and files within each other
  bool ends_input = false;  // no text, but the end of a file
};

// Takes the lines that follow a command, such as `commands` or "for x in y:".
struct Block {
  enum class Verdict { more, done, done_before_line };
  std::string prompt;
  std::function<Verdict(std::string_view line)> take;
  // At the end of a file, or on Ctrl-D.
  std::function<void()> end;
};

struct Script {
  std::deque<ScriptLine> queue;
  ScriptLine current;
  std::vector<Block> blocks;  // innermost last
  std::map<std::string, std::vector<std::string>, std::less<>> aliases;
  std::map<BreakpointId, std::vector<std::string>> breakpoint_commands;
  BreakpointId last_breakpoint = 0;
  // The last line closed `commands` as pdb's `continue` does, so gdb's `end` may still follow.
  bool expects_end = false;

  // They run before all else in the queue. Throws if scripts call each other without end.
  void run_next(std::vector<ScriptLine> lines);
};

// Throws if it can't be read, or is of a later version.
std::vector<ScriptLine> read_script(const std::string& path);
// The first line of a script that Sonde writes.
inline constexpr std::string_view script_header = "# sonde script 1";

// With pdb's %1 and %* and gdb's $arg0 and $argc filled in. A single line that has none of these is
// followed by the arguments.
std::vector<ScriptLine> expand_alias(const std::string& name, const std::vector<std::string>& body,
                                     std::string_view arguments);
// At each ";;" outside strings.
std::vector<std::string> split_commands(std::string_view line);

// In the user's config folder. Empty if the user has none.
std::string init_file_path();

}  // namespace sonde::commands
