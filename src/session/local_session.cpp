// A session on a running program. It checks each request and takes it to the part that knows.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/error.h"
#include "base/long_work.h"
#include "base/status.h"
#include "breakpoints/exceptions.h"
#include "control/process_tree.h"
#include "device/cpu/cpu_device.h"
#include "hangs/thread_names.h"
#include "inspect/disassembler.h"
#include "inspect/users_names.h"
#include "session/session.h"
#include "session/with_gpu.h"
#include "target/procfs.h"
#include "target/workspace.h"

namespace sonde {
namespace {

class LiveSession : public Session {
 public:
  LiveSession(EventLoop& loop, Listener& listener) : context_{.loop = loop} {
    context_.tell = [this, &listener](std::function<void(Listener&)> news) {
      if (failed_) return;
      context_.loop.post([alive = std::weak_ptr(alive_), &listener, news = std::move(news)] {
        if (alive.lock()) news(listener);
      });
    };
    context_.table.on_change = [this](BreakpointId id) {
      // Only its site shows that a line is in `backward`, and the agents' plan depends on that.
      if (is_for_backward(context_.table.get(id))) ++context_.table_version;
      announce(id);
    };
    context_.on_malformed = [this](BreakpointId id, const std::string& problem) {
      refuse(id, problem);
    };
    context_.fail = [this](const std::string& message, int code) {
      context_.tell([this, message, code](Listener& told) {
        tree_->abandon();
        told.on_failure(message, code);
      });
      failed_ = true;
      if (tree_->root_lives() && !tree_->is_attached()) kill(tree_->root(), SIGKILL);
    };
  }

  ProcessId launch(const Program& program) override {
    if (tree_->root() != 0 && !tree_->root_lives()) start_over();
    std::vector<std::string> patterns = skipped();
    context_.user_code = UserCode(program.just_my_code);
    set_skipped(std::move(patterns));
    context_.entry_pending = program.stop_on_entry;
    if (!program.folder.empty()) set_workspace(program.folder);
    strict_conditions_ = program.strict_conditions;
    return tree_->launch(program);
  }
  ProcessId attach(ProcessId process) override { return tree_->attach(process); }
  void choose_device(const std::string& device) override { tree_->device_to_attach = device; }
  void terminate() override { tree_->kill_all(); }
  void detach() override { tree_->release_all(); }
  void send_signal(ProcessId process, int signal) override {
    if (kill(tree_->get(process)->inferior().id, signal) != 0)
      throw system_error("cannot send the signal");
  }

  Breakpoint add_breakpoint(const BreakpointRequest& request,
                            const std::optional<FrameRef>& frame) override {
    const BreakpointId id = context_.table.add(request);
    try {
      return edited(id, [&] {
        if (request.location.kind != Location::Kind::watch) return;
        if (!frame)
          throw Error(ErrorCode::wrong_state, "a watchpoint needs a stopped program",
                      "Stop where its expression is in scope.");
        tree_->get(frame->thread.process)->add_watchpoint(id, request, *frame);
      });
    } catch (const Error&) {
      context_.table.remove(id);
      ++context_.table_version;
      throw;
    }
  }

  Breakpoint change_breakpoint(BreakpointId id, const BreakpointRequest& request) override {
    const BreakpointRequest before = context_.table.get(id).request;
    try {
      return edited(id, [&] { context_.table.change(id, request); });
    } catch (const Error&) {
      edit(id, [&] { context_.table.change(id, before); });
      throw;
    }
  }

  void remove_breakpoint(BreakpointId id) override {
    edit(id, [&] { context_.table.remove(id); });
  }
  [[nodiscard]] std::vector<Breakpoint> breakpoints() const override {
    return context_.table.all();
  }

  void resume(ProcessId process) override {
    run_control(process, [](Process& each) { each.resume(); });
  }
  void step(const FrameRef& frame, StepKind kind, int line) override {
    run_control(frame.thread.process, [&](Process& each) { each.step(frame, kind, line); });
  }
  void step_into(const FrameRef& frame, const std::string& function) override {
    run_control(frame.thread.process,
                [&](Process& each) { each.step(frame, StepKind::into, 0, function); });
  }
  void set_skipped(std::vector<std::string> patterns) override {
    context_.user_code.skip(std::move(patterns));
  }
  [[nodiscard]] std::vector<std::string> skipped() const override {
    return context_.user_code.skipped();
  }
  void pause(ProcessId process) override {
    run_control(process != 0 ? process : likeliest_process(), [](Process& each) { each.pause(); });
  }
  void cancel() noexcept override {
    context_.cancelled = true;
    LongWork::cancel();
  }

  std::vector<ProcessInfo> processes() override { return tree_->list(); }

  std::vector<ThreadInfo> threads(ProcessId process) override {
    std::vector<ThreadInfo> list;
    const std::vector<ThreadId> ids = procfs::threads(process);
    std::map<ThreadId, std::string> in_python;
    try {
      in_python = python_thread_names(tree_->get(process)->inferior(), ids);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has just ended
    }
    list.reserve(ids.size());
    for (const ThreadId thread : ids)
      list.push_back({thread, procfs::thread_name(process, thread), in_python[thread]});
    return list;
  }

  std::vector<Library> libraries(ProcessId process) override {
    return tree_->get(process)->inferior().libraries();
  }

  std::vector<Launch> launches(ProcessId process) override {
    const CpuRuntime* device = tree_->get(process)->inferior().cpu_runtime();
    if (device != nullptr) return device->launches();
    GpuControl* gpu = tree_->get(process)->gpu();
    return gpu != nullptr ? gpu->launches().launches() : std::vector<Launch>{};
  }

  std::vector<std::string> function_names(std::string_view prefix) override {
    return users_functions(users_modules(), context_.user_code, prefix);
  }
  std::vector<std::string> variable_names(const std::string& library,
                                          std::string_view prefix) override {
    return users_variables(users_modules(), library, prefix);
  }
  std::vector<std::string> source_files() override {
    return users_sources(users_modules(), context_.user_code);
  }

  std::vector<Frame> stack(const ThreadRef& thread) override {
    return stopped(thread.process).stack(thread).plain_frames();
  }
  std::vector<Task> tasks(const ThreadRef& thread) override {
    return tree_->get(thread.process)->tasks(thread);
  }
  std::string source(const FrameRef& frame) override {
    return tree_->get(frame.thread.process)->source(frame);
  }
  std::vector<RunningKernel> kernels(ProcessId process) override {
    return running_kernels(stopped(process));
  }
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) override {
    return tree_->get(from.process)->focus(from, block, thread);
  }
  std::vector<Variable> locals(const FrameRef& frame) override {
    return tree_->get(frame.thread.process)->locals(frame);
  }
  std::vector<Variable> globals(const FrameRef& frame) override {
    return inspector(frame).globals(frame);
  }
  std::vector<Variable> registers(const FrameRef& frame) override {
    return inspector(frame).registers(frame);
  }
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override {
    return tree_->get(Inspector::owner_of(handle))->inspector().children(handle, start, count);
  }
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code) override {
    const std::shared_ptr<Process> kept = tree_->get(frame.thread.process);
    return kept->inspector().evaluate(frame, expression, may_run_code);
  }
  Value assign(const FrameRef& frame, const std::string& target,
               const std::string& expression) override {
    const std::shared_ptr<Process> kept = tree_->get(frame.thread.process);
    return kept->inspector().assign(frame, target, expression);
  }
  std::vector<Instruction> disassemble(ProcessId process, Address address, int offset,
                                       int count) override {
    return sonde::disassemble(stopped(process), address, offset, count);
  }
  std::string read_memory(ProcessId process, Address address, std::size_t size) override {
    return read_program_bytes(stopped(process), address, size);
  }
  void write_memory(ProcessId process, Address address, std::string_view bytes) override {
    stopped(process).memory.write_bytes(address, bytes);
  }
  std::string gdb_command(const FrameRef& frame, const std::string& command) override {
    return inspector(frame).gdb_command(frame, command);
  }

 protected:
  GpuThreads* gpu_of(ProcessId process) {
    stopped(process);
    GpuControl* gpu = tree_->get(process)->gpu();
    return gpu != nullptr ? &gpu->threads() : nullptr;
  }
  bool holds_gpu(ProcessId process) { return tree_->get(process)->is_stopped_on_gpu(); }

 private:
  struct Edit {
    BreakpointId id = 0;
    std::string problem;
  };

  void start_over() {
    tree_ = nullptr;
    context_.server = AgentServer();
    tree_ = std::make_unique<ProcessTree>(context_);
    for (const Breakpoint& each : context_.table.all()) {
      if (outlives_program(each.request.location)) continue;
      context_.notice(
          fmt::format("Breakpoint {} is deleted: its address belonged to the last run.", each.id));
      context_.retire(each.id);
    }
    context_.table.forget_run();
  }

  Inferior& stopped(ProcessId process) { return tree_->get(process)->stopped_inferior(); }
  Inspector& inspector(const FrameRef& frame) {
    return tree_->get(frame.thread.process)->inspector();
  }

  // What is wrong with the request is the caller's to report. What goes wrong in the program, such
  // as its end, reaches the listener.
  void run_control(ProcessId id, const std::function<void(Process&)>& request) {
    strict_conditions_ = false;
    const std::shared_ptr<Process> process = tree_->get(id);
    try {
      request(*process);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::usage || error.code() == ErrorCode::wrong_state) throw;
      process->guarded([&] { throw Error(error); });
    }
  }

  // A wrapper script only waits for the interpreter that it started.
  ProcessId likeliest_process() {
    std::vector<std::shared_ptr<Process>> pythons = tree_->all();
    std::erase_if(pythons, [](const auto& each) { return each->inferior().python() == nullptr; });
    for (const auto& process : pythons) {
      const ProcessId parent = procfs::parent(process->inferior().id);
      if (std::ranges::none_of(pythons,
                               [&](const auto& each) { return each->inferior().id == parent; })) {
        return process->inferior().id;
      }
    }
    return tree_->root();
  }

  std::vector<ModulePtr> users_modules() {
    std::vector<ModulePtr> modules;
    for (const auto& process : tree_->all()) {
      for (const ModulePtr& module : process->inferior().modules().all()) {
        if (context_.user_code.may_be_users(*module) && module->debug_info() != nullptr)
          modules.push_back(module);
      }
    }
    return modules;
  }

  void edit(BreakpointId id, const std::function<void()>& change) {
    edit_ = {id};
    try {
      change();
    } catch (const Error&) {
      edit_ = {};
      throw;
    }
    ++context_.table_version;
    for (const auto& process : tree_->all())
      process->guarded([&] { process->breakpoints_changed(); });
    tree_->await_breakpoints();
    const std::string problem = std::exchange(edit_, {}).problem;
    if (!problem.empty())
      throw Error(ErrorCode::usage, problem, "Write it in the language of its line.");
  }

  // A temporary breakpoint can be hit, and so deleted, before its edit is over.
  Breakpoint edited(BreakpointId id, const std::function<void()>& change) {
    Breakpoint asked;
    edit(id, [&] {
      change();
      asked = context_.table.get(id);
    });
    return context_.table.has(id) ? context_.table.get(id) : asked;
  }

  void refuse(BreakpointId id, const std::string& problem) {
    if (!context_.table.has(id)) return;
    const BreakpointRequest request = context_.table.get(id).request;
    const std::string cause = fmt::format("the {} at {} is malformed: {}",
                                          request.condition.empty() ? "message" : "condition",
                                          to_string(request.location), problem);
    if (id == edit_.id) {
      edit_.problem = cause;
    } else if (strict_conditions_) {
      context_.fail(Error(ErrorCode::usage, cause, "Write it in the language of its line.").what(),
                    status_wrong_call);
    }
  }

  // Many sites bind at once, and the listener hears of them together.
  void announce(BreakpointId id) {
    if (id == edit_.id || !unannounced_.insert(id).second) return;
    context_.tell([this, id](Listener& listener) {
      unannounced_.erase(id);
      if (context_.table.has(id)) listener.on_breakpoint_changed(context_.table.get(id));
    });
  }

  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  bool failed_ = false;
  bool strict_conditions_ = false;
  Edit edit_;
  std::set<BreakpointId> unannounced_;
  SessionState context_;
  std::unique_ptr<ProcessTree> tree_ = std::make_unique<ProcessTree>(context_);
};

}  // namespace

std::unique_ptr<Session> Session::create(EventLoop& loop, Listener& listener) {
  return std::make_unique<WithGpu<LiveSession>>(loop, listener);
}

}  // namespace sonde
