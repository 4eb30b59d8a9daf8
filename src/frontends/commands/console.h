// The commands of the prompt, for every front end: the terminal, and an editor's console.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/commands/view.h"
#include "session/session.h"
#include "session/stop_tracker.h"

namespace sonde::commands {

class CommandContext;

// What a command did that its front end must know.
struct Outcome {
  enum class Kind {
    done,
    stepping,    // `process` runs, and should soon stop again
    running,     // `process` runs
    background,  // `process` runs, and the user wants to go on typing
    pausing,     // a stop is on its way
    detached,
    // Nothing has been done yet: these two are up to the front end.
    quit,
    restart,
  };
  Kind kind = Kind::done;
  ProcessId process = 0;
  // What an empty line should do next; empty if nothing.
  std::string again;
  // After `next 5`: how many more times to run `again`, for as long as each step ends as a step.
  int repeats = 0;
  // After a command for several processes: those whose stops should be shown together.
  std::vector<ProcessId> awaited;
};

struct Completions {
  std::size_t start = 0;           // where in the line the word being completed begins
  std::vector<std::string> words;  // sorted; each replaces the line from `start` on
};

class Console {
 public:
  // The front end keeps `stops` up to date with what the session reports, and with what the front
  // end resumes by itself. `before_running` is called just before a command lets the program run.
  Console(Session& session, StopTracker& stops, View& view,
          std::function<void()> before_running = {});
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  // Runs one line and shows its result in the view. The lines of a script or an alias run up to the
  // first that is for the front end to follow up, and the rest stay queued. Throws `Error`.
  Outcome execute(std::string_view line);
  // Whether the line's first word names a command.
  static bool is_command(std::string_view line);
  // Whether the line goes on with a block, or starts with an alias.
  [[nodiscard]] bool claims(std::string_view line) const;

  // Queued lines are for the next stop. They come before anything else that the front end has.
  [[nodiscard]] bool has_queued() const;
  Outcome execute_queued();
  // For before the program starts. Lines that need a stop, and all after `run`, are queued.
  void run_init_file(const std::string& path);
  // While a statement of several lines, a list of commands or `interact` takes the input.
  [[nodiscard]] bool is_in_block() const;
  [[nodiscard]] std::string prompt() const;
  // As by Ctrl-D.
  void end_block();
  // As by Ctrl-C: drops the queue, and the block that is being typed.
  void abandon_input();

  // Call it for each stop that the session reports, before the stop is tracked.
  void note_stop(Stop& stop);
  // Queues the commands of the stop's breakpoints. Returns false if they keep the stop silent.
  bool queue_commands_for(const Stop& stop);
  // For a front end with no turns of its own: queues them, and runs the queue. Errors go to the
  // view. Returns true if that has resumed the process.
  bool run_script_at(const Stop& stop);

  // `line` is the text before the cursor.
  Completions complete(std::string_view line);

  // Shows the process's stop, with the `display` expressions, and moves the focus there.
  void show_stop(ProcessId process);
  // Shows in a few lines the stops that the user has not heard of.
  void announce_stops();

 private:
  Outcome run_queue(std::size_t left_over);

  std::unique_ptr<CommandContext> context_;
};

// "LOCATION [if CONDITION]". A bare line number is in `current_file`. Throws ErrorCode::usage.
BreakpointRequest parse_breakpoint(std::string_view text, std::string_view current_file = {});
// What follows the command `catch`. Throws ErrorCode::usage.
BreakpointRequest parse_catch(std::string_view text);

}  // namespace sonde::commands
