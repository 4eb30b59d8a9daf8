// Where the results of commands and a session's events go: to text, or to JSON Lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/commands/groups.h"
#include "model/model.h"
#include "stack/stack_tree.h"

namespace sonde::commands {

struct NumberedFrame {
  Frame frame;
  // Shown frames count from "0" and hidden ones from "h1", so `bt --all` renumbers nothing.
  std::string number;
  bool selected = false;
};

// Innermost first, hidden frames too.
using Stack = std::vector<NumberedFrame>;

struct StopReport {
  Stop stop;
  Stack stack;
  ProcessInfo process;
  bool names_process = false;  // there are several
  bool names_thread = false;   // it is not the main one
  std::string thread_name;     // its name in Python, if it has one
};

struct ThreadReport {
  ThreadInfo thread;
  std::optional<Frame> frame;   // the innermost that is not hidden; none while it runs
  std::optional<Frame> caller;  // the user's Python line, if `frame` is in a library
  bool selected = false;
};

struct Listing {
  std::string file;
  int first = 1;
  std::vector<std::string> lines;
  int current = 0;  // the selected frame's line, if it is in this file
  std::vector<int> breakpoint_lines;
};

enum class BreakpointNews { added, bound, changed };

class View {
 public:
  View() = default;
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  virtual ~View() = default;

  virtual void stop(const StopReport& report) = 0;
  virtual void stack(const Stack& stack, bool with_hidden) = 0;
  // The focus has moved.
  virtual void focus(const ThreadRef& thread, const NumberedFrame& frame) = 0;
  virtual void listing(const Listing& listing) = 0;
  virtual void instructions(const std::vector<Instruction>& instructions, Address current) = 0;

  virtual void value(const std::string& expression, const Value& value) = 0;
  virtual void origin(const std::string& expression, const WriteOrigin& origin) = 0;
  virtual void variables(const std::vector<Variable>& variables) = 0;

  virtual void breakpoint(const Breakpoint& breakpoint, BreakpointNews news) = 0;
  virtual void breakpoints(const std::vector<Breakpoint>& breakpoints) = 0;
  virtual void never_bound(const Breakpoint& breakpoint) = 0;
  virtual void log(BreakpointId id, const std::string& message) = 0;

  virtual void threads(const std::vector<ThreadReport>& threads) = 0;
  virtual void processes(const std::vector<ProcessInfo>& processes, ProcessId selected) = 0;
  // What several processes make of one expression or command.
  virtual void answers(const std::string& question, const std::vector<Group>& groups) = 0;
  // Where several processes are stopped.
  virtual void stops(const std::vector<Group>& groups) = 0;
  virtual void tree(const StackTree& tree) = 0;
  virtual void kernels(const std::vector<RunningKernel>& kernels) = 0;
  virtual void launches(const std::vector<Launch>& launches) = 0;
  virtual void libraries(const std::vector<Library>& libraries) = 0;

  // A command's answer in plain words.
  virtual void message(const std::string& text) = 0;
  // Something that the user did not ask about but should know.
  virtual void notice(const std::string& text) = 0;
  virtual void warning(const Warning& warning) { notice(to_string(warning)); }
  virtual void error(const std::string& text) = 0;
  virtual void exit(const Exit& exit) = 0;
  // The front end now waits for a command.
  virtual void prompt() = 0;
  // It runs a command that nobody typed, as from -x.
  virtual void echo(const std::string& command) = 0;
};

// The words that both text and JSON use.
std::string_view name_of(FrameKind kind);
std::string_view name_of(StopReason reason);
std::string_view name_of(WriteOrigin::Writer writer);

// Whether something has gone wrong in the program.
bool is_trouble(StopReason reason);

}  // namespace sonde::commands
