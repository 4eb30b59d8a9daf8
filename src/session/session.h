// What a user means, for every front end. A session lives on its event loop's thread. Requests
// return at once or throw `Error`; what the program does next arrives at the `Listener`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "model/listener.h"
#include "model/model.h"
#include "model/program.h"

namespace sonde {

class Session {
 public:
  static std::unique_ptr<Session> create(EventLoop& loop, Listener& listener);
  // A session that is stopped for good: on a host's core, a GPU's, or with `gpu_core` one of each.
  // `attach`, with any id, brings its one stop. Throws ErrorCode::usage if a core can't be read.
  static std::unique_ptr<Session> open_core(EventLoop& loop, Listener& listener,
                                            const CoreRequest& core, const std::string& gpu_core);

  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Ends every gdb, and a launched program that is still there and is not detached.
  virtual ~Session() = default;

  // The program's life.
  // After `on_exit` it may be called again, and the breakpoints that can be are kept.
  virtual ProcessId launch(const Program& program) = 0;
  // Takes a running process, and returns its id; `on_stop` follows. Unless `terminate` is called,
  // it is left running however the session ends.
  virtual ProcessId attach(ProcessId process) = 0;
  // For a later `attach`: the device, whose code is the user's, and whether to take the process's
  // Python descendants too. Those run on.
  virtual void configure_attach(const Program& options) = 0;
  // Kills the program; `on_exit` follows.
  virtual void terminate() = 0;
  // Lets every process run on with nothing armed; `on_exit` follows when the program ends.
  virtual void detach() = 0;
  virtual void send_signal(ProcessId process, int signal) = 0;

  // Breakpoints: one list for all processes, which can change at any time, before `launch` too.
  // `frame` is needed for a watchpoint only.
  virtual Breakpoint add_breakpoint(const BreakpointRequest& request,
                                    const std::optional<FrameRef>& frame) = 0;
  // Changes all but the location.
  virtual Breakpoint change_breakpoint(BreakpointId id, const BreakpointRequest& request) = 0;
  virtual void remove_breakpoint(BreakpointId id) = 0;
  [[nodiscard]] virtual std::vector<Breakpoint> breakpoints() const = 0;

  // Running. Each process stops and runs by itself.
  virtual void resume(ProcessId process) = 0;
  // `over`, `out` and `until` are relative to `frame`. `line` is where `until` runs to; with 0, it
  // is any later line.
  virtual void step(const FrameRef& frame, StepKind kind, int line) = 0;
  // Enters only a call of this function, and is otherwise a step `over`.
  virtual void step_into(const FrameRef& frame, const std::string& function) = 0;
  // Goes back in a launch on the CPU device; `on_stop` follows. Steps and `resume` then repeat what
  // happened, as far as it was run. Throws ErrorCode::unsupported where there is no way back.
  virtual void go_back(const ReverseRequest& request) = 0;
  // Globs of the files and functions that steps keep out of.
  virtual void set_skipped(std::vector<std::string> patterns) = 0;
  [[nodiscard]] virtual std::vector<std::string> skipped() const = 0;
  // With 0, the process that the user most likely means.
  virtual void pause(ProcessId process) = 0;
  // For `HangWatch`: a digest of a running thread's registers and stack, if gdb is attached.
  virtual std::optional<std::size_t> sample(ProcessId /*process*/, ThreadId /*thread*/) {
    return std::nullopt;
  }
  // Makes the evaluation that is under way, if any, give up. Safe in a signal handler or on
  // another thread.
  virtual void cancel() noexcept = 0;

  // Looking, at any time.
  [[nodiscard]] virtual std::vector<ProcessInfo> processes() = 0;
  [[nodiscard]] virtual std::vector<ThreadInfo> threads(ProcessId process) = 0;
  [[nodiscard]] virtual std::vector<Library> libraries(ProcessId process) = 0;
  [[nodiscard]] virtual std::vector<Launch> launches(ProcessId process) = 0;
  // For completion: the user's functions and source files, as far as they are known.
  [[nodiscard]] virtual std::vector<std::string> function_names(std::string_view prefix) = 0;
  [[nodiscard]] virtual std::vector<std::string> source_files() = 0;
  // And the global variables of one of the user's libraries.
  [[nodiscard]] virtual std::vector<std::string> variable_names(const std::string& library,
                                                                std::string_view prefix) = 0;

  // Looking, at a stop.
  // Innermost first, hidden frames too. A host thread that is running a kernel thread shows it.
  [[nodiscard]] virtual std::vector<Frame> stack(const ThreadRef& thread) = 0;
  [[nodiscard]] virtual std::vector<Task> tasks(const ThreadRef& thread) = 0;
  // At a stop for a Python exception: a line for it, and one for each that it was caused by or
  // holds.
  [[nodiscard]] virtual std::vector<std::string> exceptions(const ThreadRef& thread) = 0;
  // Makes the stack show the frames of one of those. Returns the index of the frame to select.
  virtual std::size_t select_exception(const ThreadRef& thread, std::size_t number) = 0;
  // The entry of each native function of this name that is loaded.
  [[nodiscard]] virtual std::vector<Site> find_function(ProcessId process,
                                                        const std::string& name) = 0;
  // Of a Python frame that has no file, if the interpreter has kept it. Otherwise empty.
  [[nodiscard]] virtual std::string source(const FrameRef& frame) = 0;
  [[nodiscard]] virtual std::vector<RunningKernel> kernels(ProcessId process) = 0;
  // Another thread of the launch that `from` is in. On the CPU device, a thread that has not
  // started is first run up to the line that `from` is on.
  virtual ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) = 0;
  [[nodiscard]] virtual std::vector<Variable> locals(const FrameRef& frame) = 0;
  // A Python frame's globals; a device frame's threadIdx and the rest; else nothing.
  [[nodiscard]] virtual std::vector<Variable> globals(const FrameRef& frame) = 0;
  [[nodiscard]] virtual std::vector<Variable> registers(const FrameRef& frame) = 0;
  [[nodiscard]] virtual std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                                       std::size_t count) = 0;
  // In the frame's language. A Python statement gives a value with no text and no type.
  // Without `may_run_code`, as for a hover, an expression that needs a call or assigns is refused.
  virtual Value evaluate(const FrameRef& frame, const std::string& expression,
                         bool may_run_code) = 0;
  // Returns the new value of `target`.
  virtual Value assign(const FrameRef& frame, const std::string& target,
                       const std::string& expression) = 0;
  // `expression` names one element or variable.
  [[nodiscard]] virtual WriteOrigin origin(const FrameRef& frame,
                                           const std::string& expression) = 0;
  // `count` instructions, the first being `offset` instructions from `address`. Fewer where the
  // code ends.
  [[nodiscard]] virtual std::vector<Instruction> disassemble(ProcessId process, Address address,
                                                             int offset, int count) = 0;
  // As many leading bytes as can be read.
  [[nodiscard]] virtual std::string read_memory(ProcessId process, Address address,
                                                std::size_t size) = 0;
  virtual void write_memory(ProcessId process, Address address, std::string_view bytes) = 0;
  // Of a stopped process. `sonde core` opens it at this stop.
  virtual void save_core(ProcessId process, const std::string& path) = 0;
  // One of gdb's own commands, for what it prints. Those that would run the program are refused.
  virtual std::string gdb_command(const FrameRef& frame, const std::string& command) = 0;
};

}  // namespace sonde
