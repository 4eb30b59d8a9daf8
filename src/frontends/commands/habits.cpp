#include "frontends/commands/habits.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace sonde::commands {
namespace {

struct Habit {
  std::string_view names;  // with spaces between
  std::string_view way;
};

constexpr auto command_habits = std::to_array<Habit>({
    {"run start starti",
     "The program has already started: `continue` runs it on, and `restart` starts it again."},
    {"kill", "`quit` ends the program, and `restart` starts it again."},
    {"attach", "From a shell: `sonde attach PID`."},
    {"core-file", "From a shell: `sonde core FILE`."},
    {"file exec-file load cd path",
     "The program, its folder and its environment are those of the command that starts Sonde. "
     "`restart` runs it as it is now built."},
    {"target remote disconnect monitor flash-erase mem memory-tag overlay ov ovly compare-sections "
     "section",
     "Sonde has no remote targets. For ranks on other hosts, see `sonde join --help`."},
    {"inferior add-inferior clone-inferior remove-inferiors",
     "Child processes are followed by themselves: `processes` lists them and `process N` selects."},
    {"symbol-file add-symbol-file-from-memory remove-symbol-file sharedlibrary nosharedlibrary "
     "jit-reader-load jit-reader-unload",
     "Symbols are read when they are needed. `libraries` shows which files have any."},
    {"add-auto-load-safe-path add-auto-load-scripts-directory",
     "Nothing is loaded unasked. `source FILE.py` loads gdb pretty-printers."},
    {"hbreak thbreak break-range", "Use `break` or `tbreak`."},
    {"dprintf agent-printf", "Use `log`, as in: log ops.cpp:12 n is {n}"},
    {"trace trac tra tr tp ftrace strace actions collect teval passcount tdump tfind tsave tstart "
     "tstatus tstop tvariable while-stepping stepping ws",
     "Sonde has no tracepoints. `log LOCATION MESSAGE` prints values without stopping."},
    {"record rec checkpoint reverse-nexti rni reverse-stepi rsi",
     "Kernels on the CPU device go back by lines, with `reverse-step` and no preparation. In host "
     "code, `restart` with `watch` or `ignore` reaches an earlier state."},
    {"queue-signal", "`signal SIGNAL` sends it and continues."},
    {"stop",
     "`commands` says what to do at a breakpoint, and `display` what to show at each stop."},
    {"up-silently down-silently select-frame", "Use `up`, `down` or `frame`."},
    {"task", "`tasks` lists asyncio's tasks, and `threads` the threads."},
    {"tfaas", "Use `thread apply all frame apply all -s COMMAND`."},
    {"search fo forward-search reverse-search rev",
     "Use `shell grep -n TEXT FILE`; `info source` names the file."},
    {"edit", "Use `shell $EDITOR FILE`, and then `reload` for Python or `restart`."},
    {"make", "Use `shell make`, and then `restart`."},
    {"pipe |", "Start Sonde with --output FILE, and read that file with `shell`."},
    {"tui layout refresh update winheight new-ui + - < >",
     "Sonde has no text windows. `list` and `longlist` show source; `sonde dap` serves an editor."},
    {"python python-interactive pi guile gu guile-repl gr interpreter-exec function",
     "`py` and `interact` run Python in the program, and `source FILE.py` loads gdb "
     "pretty-printers. To drive Sonde from a script, use --json."},
    {"if while else loop_break loop_continue eval with init-if-undefined",
     "Scripts have no control flow: put a condition on the breakpoint, with `break ... if`. In a "
     "Python frame, Python's own statements work."},
    {"end", "It closes `commands` or `define`, and neither is open."},
    {"silent", "It belongs on the first line after `commands`."},
    {"document define-prefix dont-repeat",
     "`define` and `alias` make commands; `alias` lists them."},
    {"compile expression explore print-object po", "`print` evaluates, and `pp` opens a value up."},
    {"add-symbol-file demangle macro maintenance maint mt", "Put `gdb` in front of it."},
    {"append", "`dump` writes memory to a file, and `save` an array."},
    {"restore", "`set TARGET = VALUE` writes to memory."},
    {"complete", "Press Tab."},
    {"apropos", "`help` lists every command."},
    {"debug",
     "Breakpoints don't stop inside an evaluation. `step FUNCTION` enters a call on this "
     "line, and `jump` goes back to run a line again."},
    {"py-bt py-bt-full py-list py-up py-down py-print py-locals",
     "Python's frames are part of the one stack: use `bt`, `up`, `list`, `print` and `locals`."},
    {"cuda", "Use `focus block X thread Y`, `kernels`, `warps` and `lanes`."},
    {"EOF", "Use `quit`."},
});

constexpr auto topic_habits = std::to_array<Habit>({
    {"tracepoints tvariables static-tracepoint-markers probes",
     "Sonde has no tracepoints; `info breakpoints` lists its `log` breakpoints."},
    {"signals handle",
     "Only crashes stop by default. `handle SIGNAL` shows one, and `info breakpoints` all "
     "changes."},
    {"exceptions", "`exceptions` lists a Python exception's chain."},
    {"record bookmarks checkpoints", "Host code is not recorded; `restart` begins again."},
    {"cuda agents queues dispatches lanes", "Use `kernels`, `launches`, `warps` and `lanes`."},
    {"win terminal connections target dcache mem extensions auto-load guile frame-filter unwinder "
     "xmethod type-printers copying warranty os selectors classes",
     "That is about gdb itself, which `gdb info TOPIC` asks."},
});

constexpr auto setting_habits = std::to_array<Habit>({
    {"pagination height width confirm verbose editing history style breakpoint startup-with-shell "
     "auto-load auto-solib-add unwindonsignal debuginfod complaints",
     ""},
    {"print listsize output-radix radix max-value-size",
     "`pp` shows a value over several lines, `print/x` in another base, and a slice such as "
     "`print v[200:400]` the rest of a long one."},
    {"args environment env cwd exec-wrapper inferior-tty",
     "The program's arguments, environment and folder are those of the command that starts Sonde."},
    {"follow-fork-mode detach-on-fork follow-exec-mode schedule-multiple",
     "Parent and children are all followed: see `processes`."},
    {"scheduler-locking non-stop",
     "All threads of a process stop together. While you step, other threads' breakpoints wait."},
    {"disable-randomization", "Start Sonde with --aslr on or --aslr off."},
    {"logging", "Start Sonde with --output FILE."},
    {"language", "An expression is in the language of the selected frame."},
    {"sysroot solib-search-path debug-file-directory",
     "For a core, start Sonde with --sysroot DIR. Debug files are found by build id or debug "
     "link."},
    {"disassembly-flavor disassemble-next-line",
     "For gdb's own listing, use `gdb set ...` and `gdb disassemble`."},
    {"backtrace", "`backtrace COUNT` shows fewer frames, and `backtrace --all` the hidden ones."},
    {"step-mode", "`stepi` enters code that has no lines."},
    {"prompt", "The prompt is fixed. To read Sonde's output from a script, use --json."},
});

std::optional<std::string_view> way_among(std::span<const Habit> habits, std::string_view name) {
  for (const Habit& habit : habits) {
    if (std::ranges::count(split(habit.names, ' '), name) > 0) return habit.way;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> way_for_command(std::string_view name) {
  return way_among(command_habits, name);
}

std::optional<std::string_view> way_for_topic(std::string_view name) {
  return way_among(topic_habits, name);
}

std::optional<std::string_view> way_for_setting(std::string_view name) {
  return way_among(setting_habits, name);
}

}  // namespace sonde::commands
