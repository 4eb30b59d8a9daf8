#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "backend/backend.h"
#include "cpython/interpreter.h"
#include "kernels/cpu_runtime.h"
#include "runtime/agent/protocol.h"
#include "stack/stack.h"
#include "target/lineage.h"

namespace sonde {

// One program image in one process, and all the ways of looking into it.
class Inferior {
 public:
  Inferior(ProcessId id, UserCode& user_code);
  // For a dump or a core. `modules` reads `memory`, and Python's relative paths start in `folder`.
  Inferior(ProcessId id, UserCode& user_code, std::unique_ptr<Memory>&& memory, Modules modules,
           std::string folder);

  // What a core says in place of /proc.
  struct CoreFacts {
    std::string command;
    std::string name;
  };

  const ProcessId id;
  const RankMark rank_mark = rank_mark_of(id);
  UserCode& user_code;
  const std::unique_ptr<Memory> owned_memory;
  Memory& memory = *owned_memory;
  std::unique_ptr<Backend> backend;    // null while a live process is not traced
  const Memory* gpu_memory = nullptr;  // where a vendor's gdb can read it
  std::optional<CoreFacts> core;
  std::optional<agent::Landmarks> agent;
  bool agent_runs_python = false;  // the agent is at work in an interpreter
  bool names_glue = true;
  // For a thread that is in the agent's signal handler: the fault.
  std::map<ThreadId, agent::Crash> crashes;

  // The main thread first.
  std::vector<ThreadId> threads();
  [[nodiscard]] std::string thread_name(ThreadId thread) const;
  [[nodiscard]] std::string command_line() const;

  // These four read the memory map again if a library has come or gone.
  const Modules& modules();
  cpython::Interpreter* python();
  CpuRuntime* cpu_runtime();
  std::vector<Library> libraries();
  // Null unless the CPU device's runtime is loaded.
  CpuRecording* cpu_recording() {
    return cpu_runtime() != nullptr ? cpu_runtime()->recording() : nullptr;
  }
  // Python's relative paths start in the program's folder.
  [[nodiscard]] std::string python_path(const std::string& file) const;
  void libraries_changed() { stale_ = true; }
  // The same, when all that is new is known: the code of some libraries.
  void libraries_added(const std::vector<AddressRange>& code);

  // The rest need a halted process.

  const ThreadRegisters& registers(ThreadId thread) const { return backend->registers(thread); }
  // The thread, with the kernel thread that it is running.
  ThreadRef thread_ref(ThreadId thread);
  // The same, unless it names a kernel thread already.
  ThreadRef with_kernel(const ThreadRef& thread);
  // Valid until `forget_stacks`.
  Stack& stack(const ThreadRef& thread);
  void forget_stacks() {
    stacks_.clear();
    python_threads_.clear();
  }
  // Applies to that thread's stack until the process runs.
  void adjust_stack(const ThreadRef& thread, std::function<void(Stack&)> adjustment);
  void forget_stop();

  // Without names, so it is quick.
  std::vector<MachineFrame> machine_frames(ThreadId thread, std::size_t limit);
  // Read once for each halt.
  const std::vector<cpython::PythonThread>& python_threads();
  std::optional<cpython::PythonThread> python_thread(ThreadId thread);
  // The host thread whose Python frames and own frames the stack has.
  ThreadId launcher_of(const ThreadRef& thread);
  CpuRuntime::KernelThreadState locate(const KernelThread& thread);
  // Those whose stacks are in this process's memory.
  std::vector<KernelThread> kernel_threads_on_host();
  // An address below which the thread's stack is free, and which has room for Python.
  Address spare_stack(ThreadId thread);

  // Calls `change`, and tells a recorded launch what it has done to these bytes.
  void change_memory(AddressRange bytes, const std::function<void()>& change);

  // Makes the names of a module, and those that its kernels use, known to expressions.
  void load_symbols(Module& module, bool for_kernels);
  // Calls `use` with the back end ready to evaluate in a native or kernel frame.
  void in_frame(const FrameRef& frame, const std::function<void(NativeFrame&)>& use);

 private:
  void refresh();
  Registers registers_of(ThreadId thread);

  Modules modules_;
  bool stale_ = true;
  std::unique_ptr<cpython::Interpreter> python_;
  std::vector<cpython::PythonThread> python_threads_;
  bool python_threads_hold_ = false;
  std::unique_ptr<CpuRuntime> cpu_runtime_;
  std::string folder_;
  using StackKey = std::tuple<ThreadId, std::uint64_t, Coordinates, Coordinates>;
  static StackKey key_of(const ThreadRef& thread);
  std::map<StackKey, Stack> stacks_;
  std::map<StackKey, std::function<void(Stack&)>> adjustments_;
};

}  // namespace sonde
