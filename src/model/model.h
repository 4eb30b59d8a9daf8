// What a front end sees of a session: plain values, with no gdb, layout or vendor in them.
// Text in them may come from the program, so a terminal must pass it through `printable`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/rank_set.h"
#include "model/check.h"
#include "model/kernel.h"

namespace sonde {

enum class FrameKind { python, native, device };

struct Frame {
  FrameKind kind = FrameKind::native;
  std::string function;  // with no parameter list; "??" if unknown
  std::string file;      // absolute; empty if unknown; "<string>" and the like for Python text
  int line = 0;
  std::string library;  // the path of the module, for native and device frames
  Address pc = 0;
  bool inlined = false;
  // Whose glue this frame is, such as "CPython" or "pybind11". Such a frame is hidden.
  std::string glue;
  // Why the frame can't be trusted, or why the stack ends here.
  std::string caveat;

  [[nodiscard]] bool hidden() const { return !glue.empty(); }
};

// The innermost frame that is not hidden, or 0 if all are.
inline std::size_t first_shown(const std::vector<Frame>& frames) {
  for (std::size_t index = 0; index < frames.size(); ++index) {
    if (!frames[index].hidden()) return index;
  }
  return 0;
}

// Neighbouring threads of one block that are in the same state at the same line.
struct KernelThreadRange {
  Coordinates block{};
  Coordinates first{};
  Coordinates last{};
  std::size_t count = 0;
  std::string state;  // "stopped", "waiting", "not started" or "finished"
  std::string file;
  int line = 0;
};

struct RunningKernel {
  Launch launch;
  std::vector<KernelThreadRange> threads;  // of the blocks that are on the device now
};

// A host thread, or with `kernel` the kernel thread that it runs.
struct ThreadRef {
  ProcessId process = 0;
  ThreadId thread = 0;
  std::optional<KernelThread> kernel;
};

// `index` counts hidden frames too. It holds until the process next runs.
struct FrameRef {
  ThreadRef thread;
  std::size_t index = 0;
};

struct ThreadInfo {
  ThreadId id = 0;
  std::string name;         // the system's
  std::string python_name;  // `threading`'s; empty if there is none

  [[nodiscard]] const std::string& best_name() const {
    return python_name.empty() ? name : python_name;
  }
};

// One of asyncio's.
struct Task {
  std::string name;
  bool running = false;
  std::vector<Frame> frames;  // innermost first
};

struct ProcessInfo {
  ProcessId id = 0;
  ProcessId parent = 0;
  std::string command;
  bool stopped = false;
  int number = 1;  // in order of arrival; it stays when others end
  // From the launcher's environment. A rank's own children have its rank too.
  std::optional<int> rank;
  bool is_rank = false;
  // Only for a process that has joined through `sonde join`, whose `id` is not the system's.
  std::string host;
  ProcessId id_on_host = 0;
};

struct Library {
  std::string path;
  Address start = 0;
  bool has_debug_info = false;
};

// Of a tensor or an array.
struct Elements {
  Address start = 0;
  std::string type;      // "float32"
  std::size_t size = 0;  // of one
  std::vector<std::int64_t> shape;
};

struct Value {
  std::string text;
  std::string type;
  // Nonzero if `Session::children` can open it. It holds until the process next runs.
  std::uint64_t handle = 0;
  std::size_t child_count = 0;
  bool indexed = false;            // the children are elements, not named members
  std::string expression;          // what evaluates to it in its frame, if anything does
  std::optional<Address> address;  // where a pointer points
  std::optional<Elements> elements;
};

struct Variable {
  std::string name;
  Value value;
};

struct Instruction {
  Address address = 0;
  std::string bytes;  // in hex, with spaces
  std::string text;
  std::string function;
  std::string file;
  int line = 0;
};

// What a breakpoint on exceptions stops at.
enum class Caught {
  raised,          // in Python, once, in the first of the user's frames that it reaches
  user_unhandled,  // as it passes from the user's Python into a library's
  // Without such a breakpoint every uncaught exception stops. With a disabled one, none does.
  uncaught,
  thrown,  // in C++
  panic,   // in Rust
  nan,     // a PyTorch operator makes a NaN or an infinity
};

struct Location {
  enum class Kind {
    line,             // `file` and `line`
    function,         // `name`
    address,          // `address`
    watch,            // `name` is an expression in the frame given to `add_breakpoint`
    kernel_launch,    // every kernel's entry, or only that of `name`
    exception,        // `caught`; `name` lists types with commas between, or is empty for all
    gpu_error,        // any call of a GPU's runtime that fails
    signal,           // `name` is one such as "SIGUSR1"
    withheld_signal,  // the same. It stops nothing, and the program doesn't get it
    system_call,      // `name` lists them with spaces between, or is empty for all
  };
  Kind kind = Kind::line;
  std::string file;  // whole trailing parts of a path
  int line = 0;
  std::string name;
  Address address = 0;
  RankSet ranks;  // it holds only in these and in their children; if empty, everywhere
  Caught caught = Caught::raised;
  ThreadId thread = 0;  // it holds only in this host thread; if 0, in all

  // Whether the back end reports it, with no site in the code.
  [[nodiscard]] bool is_system_event() const {
    return kind == Kind::signal || kind == Kind::withheld_signal || kind == Kind::system_call;
  }
  [[nodiscard]] bool holds_in(std::optional<int> rank) const {
    return ranks.empty() || (rank && ranks.contains(*rank));
  }
};

// "train.py:12", "Scale.forward", "ns::f" or "*0x7f00"; a bare "12" is a line of `current_file`.
// Throws ErrorCode::usage.
Location parse_location(std::string_view text, std::string_view current_file = {});
std::string to_string(const Location& location);
// Whether it means the same in another run, as an address, a thread or a watched variable does not.
inline bool outlives_program(const Location& location) {
  return location.kind != Location::Kind::watch && location.kind != Location::Kind::address &&
         location.thread == 0;
}

enum class WatchAccess { write, read, any };

struct BreakpointRequest {
  Location location;
  std::string condition;      // in the language of the code where it binds
  std::string hit_condition;  // "5" or "==5", ">5", ">=5", "<5", "<=5" or "%5"
  std::string log_message;    // print this, with each {expression} filled in, and don't stop
  bool temporary = false;
  bool enabled = true;
  WatchAccess access = WatchAccess::write;
};

struct Site {
  FrameKind kind = FrameKind::native;
  ProcessId process = 0;
  std::string function;
  std::string file;
  int line = 0;  // differs from the request when that line has no code
  Address address = 0;
};

struct Breakpoint {
  BreakpointId id = 0;
  BreakpointRequest request;
  std::vector<Site> sites;  // empty while pending
  bool ever_bound = false;
  std::string why_pending;  // with the next step
  int hits = 0;             // times reached with its condition true
};

enum class StopReason {
  entry,
  breakpoint,
  step,
  pause,
  watch,
  exception,
  signal,
  fault,
  hang,
  runtime_error,  // a sanitizer or Fortran's library has reported one
};

struct Stop {
  StopReason reason = StopReason::pause;
  FrameRef frame;  // the stopped thread, and the frame to show first
  std::string description;
  std::vector<BreakpointId> breakpoints;
  std::optional<Value> returned;      // after `finish`
  std::optional<CheckReport> report;  // of a fault on the CPU device
};

// A report that neither stops nor fails the run.
struct Warning {
  Stop stop;
  std::vector<Frame> frames;  // those that are not hidden, since the program has gone on
};

// "k.cu:12: warning: ..."
std::string to_string(const Warning& warning);

struct Exit {
  ProcessId process = 0;
  int code = 0;  // what Sonde should exit with
  int signal = 0;
};

enum class StepKind { into, over, out, until, instruction, instruction_over };

// As the arguments of `Session::step` and `Session::step_into`.
struct StepRequest {
  FrameRef frame;
  StepKind kind = StepKind::over;
  int line = 0;
  std::string target;
};

// Ways of going back in a launch.
enum class ReverseKind {
  step,
  next,
  finish,
  resume,           // to the latest hit of a breakpoint or a watchpoint
  to_write,         // to the write that gave `expression` its value
  to_other_access,  // from a race's report to its earlier access, or back again
};

struct ReverseRequest {
  FrameRef frame;
  ReverseKind kind = ReverseKind::next;
  std::string expression;
};

// What last wrote some memory.
struct WriteOrigin {
  enum class Writer { kernel, copy, fill, host, nothing, unknown };
  Writer writer = Writer::unknown;
  std::string description;
  std::vector<Frame> frames;  // of the write, innermost first, as far as they are known
  std::optional<KernelThread> kernel;
  bool can_go_back = false;  // its launch is still recorded
};

}  // namespace sonde
