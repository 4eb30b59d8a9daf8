// What the agent and Sonde say to each other. Both always come from one build.
//
// The agent speaks first. For each request it connects to Sonde's socket, sends the request, shuts
// down its side and waits for the reply, so the program never holds a descriptor of Sonde's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sonde::agent {

inline constexpr const char* library_name = "libsonde-agent.so";
// "PID:SOCKET:OPTION=VALUE,...". The agent takes it out of the environment.
inline constexpr const char* settings_variable = "SONDE_AGENT";
inline constexpr std::size_t largest_message = std::size_t{64} << 20U;
// Sent to a thread that is evaluating Python, to make it give up.
inline constexpr int cancel_signal = 61;

struct PythonBreakpoint {
  int id = 0;
  std::string file;
  int line = 0;
  std::string function;  // instead of the file and the line
  std::string condition;
  std::string log_message;
  int thread = 0;  // the only one that it holds in, or 0

  bool operator==(const PythonBreakpoint&) const = default;
  void fields(auto& each) { each(id, file, line, function, condition, log_message, thread); }
};

// A value that is compared at each of the user's lines. A job has told the agent which.
struct PythonWatch {
  int id = 0;
  bool enabled = true;
  std::string condition;

  bool operator==(const PythonWatch&) const = default;
  void fields(auto& each) { each(id, enabled, condition); }
};

// `backward` stops nothing. It has PyTorch record the line that makes each node.
struct PythonCatch {
  enum class Moment : std::uint8_t { raised, user_unhandled, uncaught, nan, backward };
  int id = 0;  // 0 for the stop at uncaught exceptions that is there by default
  Moment moment = Moment::raised;
  std::string types;
  std::string condition;
  bool any_code = false;

  bool operator==(const PythonCatch&) const = default;
  void fields(auto& each) { each(id, moment, types, condition, any_code); }
};

// A frame that an exception has left, and that its traceback keeps. To evaluate in one, a job gives
// `first_depth` for the innermost, and one less for each after it.
struct UnwoundFrame {
  static constexpr int first_depth = -2;
  std::uint64_t address = 0;
  std::string function;
  std::string file;
  int line = 0;
  int exception = -1;  // in `Request::exceptions`; -1 for the frames that the stop itself shows

  void fields(auto& each) { each(address, function, file, line, exception); }
};

// A C++ exception that has become a Python one.
struct Throw {
  std::uint64_t type_info = 0;
  std::vector<std::uint64_t> callers;  // return addresses, innermost first
  std::uint64_t text_offset = 0;       // where in the exception's description it belongs

  void fields(auto& each) { each(type_info, callers, text_offset); }
};

struct PythonStep {
  std::uint64_t id = 0;
  std::uint64_t pthread = 0;
  int depth = -1;                    // of the frame that is stepped in; -1 if the thread has none
  bool enters = false;               // any of the user's lines on this thread ends the step
  bool leaves = false;               // only the frame's return ends it
  bool at_once = false;              // the frame's next instruction ends it
  bool any_code = false;             // libraries count as the user's code
  bool from_innermost = false;       // instead of `depth`, for a thread that runs on meanwhile
  int least_line = 0;                // earlier lines of the frame don't end it
  std::string target;                // if given, the only function to enter
  std::vector<std::string> skipped;  // patterns of files and functions

  void fields(auto& each) {
    each(id, pthread, depth, enters, leaves, at_once, any_code, from_innermost, least_line, target,
         skipped);
  }
};

// All that the agent should watch for in Python.
struct TracingConfig {
  std::uint64_t generation = 0;
  std::vector<PythonBreakpoint> breakpoints;
  std::optional<PythonStep> step;
  bool stop_on_entry = false;
  std::vector<PythonCatch> catches;
  std::vector<PythonWatch> watches;

  void fields(auto& each) { each(generation, breakpoints, step, stop_on_entry, catches, watches); }
};

// What a thread does when Sonde has sent it into the trampoline.
struct Job {
  enum class Kind : std::uint8_t {
    fetch_config,
    fetch_config_if_attached,  // only if the thread has the GIL and its state is the current one
    fetch_config_later,        // on a short-lived thread, once that gets the GIL
    evaluate,
    list_tasks,   // of the frame's event loop
    read_source,  // of the frame's code
  };
  Kind kind = Kind::fetch_config;
  std::uint64_t pthread = 0;
  int depth = 0;
  std::string source;

  void fields(auto& each) { each(kind, pthread, depth, source); }
};

// For an array, `text` is `array_mark` and perhaps its CUDA array interface, and `object` holds it.
struct Evaluation {
  static constexpr char array_mark = 0;
  bool failed = false;
  std::string text;
  std::string type;
  std::uint64_t object = 0;  // kept alive until the program next runs

  void fields(auto& each) { each(failed, text, type, object); }
};

// Addresses in the agent.
struct Landmarks {
  std::uint64_t marker_trap = 0;
  std::uint64_t trampoline = 0;
  std::uint64_t trampoline_trap = 0;
  std::uint64_t safepoint = 0;  // the short-lived thread passes it once it has the GIL

  void fields(auto& each) { each(marker_trap, trampoline, trampoline_trap, safepoint); }
};

// What a sanitizer or Fortran's library has found. Sonde reads it from the reporting thread's
// stack.
struct RuntimeError {
  enum class Source : std::uint64_t {
    address_sanitizer,
    thread_sanitizer,
    undefined_behaviour,
    fortran
  };
  struct PythonLine {
    std::uint64_t file = 0;  // a C string; 0 if the line is unknown
    std::uint64_t line = 0;
  };
  Source source = Source::fortran;
  std::uint64_t text = 0;   // a C string, or 0
  std::int64_t status = 0;  // that the program is about to exit with
  PythonLine allocated;     // the block that the report is about
  PythonLine freed;
};

struct Crash {
  int signal = 0;  // if 0, `address` is that of a RuntimeError
  int code = 0;
  std::uint64_t address = 0;
  std::uint64_t context = 0;    // a ucontext_t
  bool only_in_kernel = false;  // anywhere else, the program may yet deal with it

  void fields(auto& each) { each(signal, code, address, context, only_in_kernel); }
};

// Where a Python breakpoint has bound, or why it can't.
struct Binding {
  int breakpoint = 0;
  std::string file;
  int line = 0;
  std::string function;
  std::string problem;
  bool malformed = false;  // the problem is in the condition or the message

  void fields(auto& each) { each(breakpoint, file, line, function, problem, malformed); }
};

// A Python breakpoint whose condition held, or failed.
struct Hit {
  int breakpoint = 0;
  std::string message;
  std::string error;

  void fields(auto& each) { each(breakpoint, message, error); }
};

// A watched Python value has changed, or is gone.
struct Change {
  int watch = 0;
  std::string description;
  std::string error;  // of the condition
  bool is_gone = false;

  void fields(auto& each) { each(watch, description, error, is_gone); }
};

// An ImportError that has ended the program.
struct FailedImport {
  std::string module;
  std::string file;  // of an extension that was found and would not load
  std::string message;
  std::string suffix;  // of this interpreter's extensions
  std::string library_path;
  std::vector<std::string> folders;  // where the module was looked for

  void fields(auto& each) { each(module, file, message, suffix, library_path, folders); }
};

enum class Event : std::uint8_t {
  started,          // `landmarks`
  forked,           // `landmarks`, `python_running`
  replacing_image,  // an exec follows
  exec_failed,
  libraries_changed,   // `new_code`, if that is the whole change
  crashed,             // `crash`
  device,              // `address`: the CPU device's event
  launching,           // `address`: a LaunchEvent of a launch on a GPU
  python_started,      // `address`: one in the interpreter's code
  python_unsupported,  // `text`: its version
  notice,              // `text`: something that the user should know
  import_failed,       // `failed_import`
  sanitizer_loaded,    // its runtime has come with a library, after the program's start
  config_wanted,
  bound,     // `bindings`
  reached,   // `hits`, `changes`, `ended_step`, `at_entry`, `asked_to_stop`, `may_wait`
  returned,  // `ended_step`; `address`: what the stepped frame returns
  raised,    // `hits`, `unwound`, `exceptions`, `throws`; `text`: the description
  job_wanted,
  evaluated,  // `evaluation`
};

struct Request {
  Event event = Event::started;
  int thread = 0;
  std::uint64_t generation = 0;  // of the configuration that the agent follows
  std::uint64_t address = 0;
  std::uint64_t ended_step = 0;
  bool at_entry = false;
  bool asked_to_stop = false;  // the program called breakpoint() or set_trace()
  bool may_wait = false;       // the thread has let go of the GIL, so the reply can be put off
  bool python_running = false;
  std::string text;
  std::vector<Binding> bindings;
  std::vector<Hit> hits;
  Landmarks landmarks;
  Crash crash;
  Evaluation evaluation;
  std::optional<FailedImport> failed_import;
  std::vector<UnwoundFrame> unwound;
  std::vector<std::uint64_t> new_code;  // starts and ends in turn
  std::vector<Throw> throws;
  std::vector<std::string> exceptions;  // a line for the one raised, and for each of its relatives
  std::vector<Change> changes;

  void fields(auto& each) {
    each(event, thread, generation, address, ended_step, at_entry, asked_to_stop, may_wait,
         python_running, text, bindings, hits, landmarks, crash, evaluation, failed_import, unwound,
         throws, new_code, exceptions, changes);
  }
};

struct Reply {
  bool dismissed = false;  // Sonde has no more interest in this process
  bool stop = false;       // gdb is attached: run into the marker
  std::optional<TracingConfig> config;
  std::optional<Job> job;

  void fields(auto& each) { each(dismissed, stop, config, job); }
};

}  // namespace sonde::agent
