// The session on the processes of this machine, or on a core. It checks each request and takes it
// to the part that knows.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/long_work.h"
#include "base/status.h"
#include "breakpoints/exceptions.h"
#include "control/process_tree.h"
#include "control/saved_core.h"
#include "control/stop_reasons.h"
#include "device/cpu/write_origin.h"
#include "hangs/progress.h"
#include "hangs/thread_names.h"
#include "inferior/openmp.h"
#include "inspect/disassembler.h"
#include "inspect/element_place.h"
#include "inspect/users_names.h"
#include "session/session.h"
#include "target/procfs.h"
#include "target/workspace.h"

namespace sonde {
namespace {

class LocalSession final : public Session {
 public:
  LocalSession(EventLoop& loop, Listener& listener) : state_(loop, listener) {
    state_.table.on_change = [this](BreakpointId id) {
      // Only its site shows that a line is in `backward`, and the agents must be told of that.
      if (is_for_backward(state_.table.get(id))) state_.table.touch();
      announce(id);
    };
    state_.table.on_retire = [this](BreakpointId id) {
      state_.notifier.tell([id](Listener& told) { told.on_breakpoint_removed(id); });
    };
    state_.table.on_malformed = [this](BreakpointId id, const std::string& problem) {
      refuse(id, problem);
    };
    state_.notifier.on_failure = [this] {
      if (tree_->root_lives() && !tree_->outlives_session() && !tree_->is_core())
        kill(tree_->root(), SIGKILL);
    };
    state_.notifier.before_failure_is_told = [this] { tree_->abandon(); };
  }

  void adopt_core(const CoreRequest& core, const std::string& gpu_core) {
    tree_->open_core(core, gpu_core);
  }

  ProcessId launch(const Program& program) override {
    require_live();
    if (tree_->root() != 0 && !tree_->root_lives()) start_over();
    choose_user_code(program);
    state_.table.binds_in_strings = program.device == "cpu";
    state_.entry_pending = program.stop_on_entry;
    if (!program.folder.empty()) set_workspace(program.folder);
    strict_conditions_ = program.strict_conditions;
    return tree_->launch(program);
  }
  ProcessId attach(ProcessId process) override { return tree_->attach(process, attach_options_); }
  void configure_attach(const Program& options) override {
    if (!tree_->is_core()) choose_user_code(options);
    attach_options_ = options;
  }
  void terminate() override { tree_->kill_all(); }
  void detach() override { tree_->release_all(); }
  void send_signal(ProcessId process, int signal) override {
    require_live();
    if (kill(inferior(process).id, signal) != 0) throw system_error("cannot send the signal");
  }

  Breakpoint add_breakpoint(const BreakpointRequest& request,
                            const std::optional<FrameRef>& frame) override {
    require_live();
    const BreakpointId id = state_.table.add(request);
    try {
      return edited(id, [&] {
        if (request.location.kind != Location::Kind::watch) return;
        if (!frame)
          throw Error(ErrorCode::wrong_state, "a watchpoint needs a stopped program",
                      "Stop where its expression is in scope.");
        const std::optional<FrameRef> host = on_host(*frame);
        if (!host) {
          throw Error(ErrorCode::unsupported, "a variable on a GPU can't be watched",
                      "Give a breakpoint a condition, or build for the CPU device.");
        }
        Watchpoints& watchpoints = stopped(host->thread.process).watchpoints;
        watchpoints.drop_removed();
        watchpoints.add(id, request, *host);
      });
    } catch (const Error&) {
      state_.table.remove(id);
      throw;
    }
  }

  Breakpoint change_breakpoint(BreakpointId id, const BreakpointRequest& request) override {
    require_live();
    const BreakpointRequest before = state_.table.get(id).request;
    try {
      return edited(id, [&] { state_.table.change(id, request); });
    } catch (const Error&) {
      edit(id, [&] { state_.table.change(id, before); });
      throw;
    }
  }

  void remove_breakpoint(BreakpointId id) override {
    require_live();
    edit(id, [&] { state_.table.remove(id); });
  }
  [[nodiscard]] std::vector<Breakpoint> breakpoints() const override { return state_.table.all(); }

  void resume(ProcessId process) override { to_run(process)->resume(); }
  void step(const FrameRef& frame, StepKind kind, int line) override {
    to_run(frame.thread.process)->step({frame, kind, line});
  }
  void go_back(const ReverseRequest& request) override {
    to_run(request.frame.thread.process)->go_back(request);
  }
  WriteOrigin origin(const FrameRef& frame, const std::string& expression) override {
    ProgramImage& image = stopped(frame.thread.process);
    if (!on_host(frame)) {
      throw Error(ErrorCode::unsupported, "a GPU keeps no record of who wrote what",
                  "Run the kernel with --device cpu.");
    }
    return find_write_origin(image.inferior, frame.thread,
                             bytes_of_element(image.inferior, image.inspector, frame, expression));
  }
  void step_into(const FrameRef& frame, const std::string& function) override {
    to_run(frame.thread.process)->step({frame, StepKind::into, 0, function});
  }
  void set_skipped(std::vector<std::string> patterns) override {
    state_.user_code.skip(std::move(patterns));
  }
  [[nodiscard]] std::vector<std::string> skipped() const override {
    return state_.user_code.skipped();
  }
  void pause(ProcessId process) override {
    if (!tree_->is_core()) to_run(process != 0 ? process : likeliest_process())->pause();
  }
  std::optional<std::size_t> sample(ProcessId id, ThreadId thread) override {
    const std::shared_ptr<Process> process = tree_->get(id);
    Inferior& inferior = process->inferior();
    std::optional<std::size_t> digest;
    process->peek([&] {
      if (!procfs::has_ended(thread))
        digest = native_digest(inferior.memory, inferior.registers(thread).general);
    });
    return digest;
  }
  void cancel() noexcept override {
    state_.cancelled = true;
    LongWork::cancel();
  }

  std::vector<ProcessInfo> processes() override { return tree_->list(); }

  std::vector<ThreadInfo> threads(ProcessId process) override {
    const std::vector<ThreadId> ids =
        tree_->is_core() ? inferior(process).threads() : procfs::threads(process);
    std::vector<ThreadInfo> list;
    list.reserve(ids.size());
    for (const ThreadId thread : ids) list.push_back({thread});
    try {
      Inferior& owner = inferior(process);
      for (ThreadInfo& each : list) each.name = owner.thread_name(each.id);
      std::map<ThreadId, std::string> in_python = python_thread_names(owner, ids);
      for (ThreadInfo& each : list) each.python_name = in_python[each.id];
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has just ended
    }
    return list;
  }

  std::vector<Library> libraries(ProcessId process) override {
    return inferior(process).libraries();
  }

  std::vector<Launch> launches(ProcessId process) override {
    std::vector<Launch> all;
    for (Device* device : tree_->get(process)->image().devices.all())
      std::ranges::move(device->launches(), std::back_inserter(all));
    return all;
  }

  std::vector<std::string> function_names(std::string_view prefix) override {
    return users_functions(users_modules(), state_.user_code, prefix);
  }
  std::vector<std::string> variable_names(const std::string& library,
                                          std::string_view prefix) override {
    return users_variables(users_modules(), library, prefix);
  }
  std::vector<std::string> source_files() override {
    return users_sources(users_modules(), state_.user_code);
  }

  std::vector<Frame> stack(const ThreadRef& thread) override {
    return device_of(thread).stack(thread);
  }
  std::vector<Task> tasks(const ThreadRef& thread) override {
    require_live();
    const ThreadRef plain = {thread.process, thread.thread};
    const bool is_on_host = device_of(thread).runs_on_host();
    return stopped(thread.process)
        .queries.tasks(is_on_host ? on_host({thread}).value().thread : plain);
  }
  std::vector<std::string> exceptions(const ThreadRef& thread) override {
    stopped(thread.process);
    const StopInfo& stop = *tree_->get(thread.process)->stop();
    std::vector<std::string> lines;
    if (stop.stop.frame.thread.thread != thread.thread) return lines;
    for (const StopInfo::Exception& each : stop.exceptions) lines.push_back(each.text);
    return lines;
  }
  std::size_t select_exception(const ThreadRef& thread, std::size_t number) override {
    if (number >= exceptions(thread).size()) {
      throw Error(ErrorCode::usage, fmt::format("there is no exception {}", number),
                  "`exceptions` lists them.");
    }
    return show_exception(inferior(thread.process), *tree_->get(thread.process)->stop(), number);
  }
  std::vector<Site> find_function(ProcessId process, const std::string& name) override {
    return function_entries(name, inferior(process).modules(), state_.user_code);
  }
  std::string source(const FrameRef& frame) override {
    const std::optional<FrameRef> host = on_host(frame);
    return host ? stopped(frame.thread.process).queries.source(*host) : std::string();
  }
  std::vector<RunningKernel> kernels(ProcessId process) override {
    std::vector<RunningKernel> all;
    for (Device* device : stopped(process).devices.all())
      std::ranges::move(device->kernels(), std::back_inserter(all));
    return all;
  }
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) override {
    return device_of(from).focus(from, block, thread);
  }
  std::vector<Variable> locals(const FrameRef& frame) override {
    const auto [values, place] = reader_of(frame);
    return values.locals(place);
  }
  std::vector<Variable> globals(const FrameRef& frame) override {
    const auto [values, place] = reader_of(frame);
    return values.globals(place);
  }
  std::vector<Variable> registers(const FrameRef& frame) override {
    const auto [values, place] = reader_of(frame);
    return values.registers(place);
  }
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override {
    ProgramImage& image = stopped(FrameValues::owner_of(handle));
    for (Device* device : image.devices.all()) {
      FrameValues* values = device->values();
      if (values != nullptr && values->has_handle(handle))
        return values->children(handle, start, count);
    }
    return image.inspector.children(handle, start, count);
  }
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code) override {
    const auto [values, place] = reader_of(frame);
    const std::optional<Error> refusal = why_no_code_runs(frame);
    try {
      return values.evaluate(place, expression, may_run_code && !refusal);
    } catch (const WouldRunCode&) {
      if (refusal) throw Error(*refusal);
      throw;
    }
  }
  Value assign(const FrameRef& frame, const std::string& target,
               const std::string& expression) override {
    require_live();
    const auto [values, place] = reader_of(frame);
    if (const std::optional<Error> refusal = why_no_code_runs(frame)) throw Error(*refusal);
    ProgramImage& image = stopped(frame.thread.process);
    Value value;
    image.inferior.change_memory(recorded_bytes_of(image, frame, target),
                                 [&, &values = values, &place = place] {
                                   value = values.assign(place, target, expression);
                                 });
    return value;
  }
  std::vector<Instruction> disassemble(ProcessId process, Address address, int offset,
                                       int count) override {
    ProgramImage& image = stopped(process);
    for (Device* device : image.devices.all()) {
      if (auto instructions = device->disassemble(address, offset, count)) return *instructions;
    }
    return sonde::disassemble(image.inferior, address, offset, count);
  }
  std::string read_memory(ProcessId process, Address address, std::size_t size) override {
    return read_program_bytes(stopped(process).inferior, address, size);
  }
  void write_memory(ProcessId process, Address address, std::string_view bytes) override {
    require_live();
    Inferior& inferior = stopped(process).inferior;
    inferior.change_memory({address, address + bytes.size()},
                           [&] { inferior.memory.write_bytes(address, bytes); });
  }
  void save_core(ProcessId process, const std::string& path) override {
    Inferior& inferior = stopped(process).inferior;
    sonde::save_core(inferior, *tree_->get(process)->stop(), absolute_path(path, current_folder()));
  }
  std::string gdb_command(const FrameRef& frame, const std::string& command) override {
    const auto [values, place] = reader_of(frame);
    return values.gdb_command(place, command);
  }

 private:
  struct Edit {
    BreakpointId id = 0;
    std::string problem;
  };

  void choose_user_code(const Program& options) {
    std::vector<std::string> patterns = skipped();
    state_.user_code = UserCode(options.just_my_code);
    set_skipped(std::move(patterns));
  }

  void start_over() {
    tree_ = nullptr;
    state_.server = AgentServer();
    tree_ = std::make_unique<ProcessTree>(state_);
    for (const Breakpoint& each : state_.table.all()) {
      if (outlives_program(each.request.location)) continue;
      state_.notifier.notice(
          fmt::format("Breakpoint {} is deleted: its address belonged to the last run.", each.id));
      state_.table.retire(each.id);
    }
    state_.table.forget_run();
  }

  void require_live() const {
    if (tree_->is_core()) refuse_on_core();
  }
  std::shared_ptr<Process> to_run(ProcessId process) {
    require_live();
    strict_conditions_ = false;
    return tree_->get(process);
  }
  Inferior& inferior(ProcessId process) { return tree_->get(process)->inferior(); }
  ProgramImage& stopped(ProcessId process) { return tree_->get(process)->stopped_image(); }
  Device& device_of(const ThreadRef& thread) { return stopped(thread.process).devices.of(thread); }
  std::optional<FrameRef> on_host(const FrameRef& frame) {
    const std::optional<FrameRef> host = device_of(frame.thread).on_host(frame);
    return host ? std::optional(in_own_thread(inferior(host->thread.process), *host)) : host;
  }

  // What reads the frame's values, and the frame as that knows it.
  std::pair<FrameValues&, FrameRef> reader_of(const FrameRef& frame) {
    if (const std::optional<FrameRef> host = on_host(frame))
      return {stopped(frame.thread.process).inspector, *host};
    return {*device_of(frame.thread).values(), frame};
  }

  // What a replay of the launch must change too. Empty if none is open, or `target` is no element.
  static AddressRange recorded_bytes_of(ProgramImage& image, const FrameRef& frame,
                                        const std::string& target) {
    const CpuRecording* recording = image.inferior.cpu_recording();
    if (recording == nullptr || !recording->is_open()) return {};
    try {
      return bytes_of_element(image.inferior, image.inspector, frame, target);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      return {};
    }
  }

  // Nothing if an expression in the frame may call functions and assign.
  std::optional<Error> why_no_code_runs(const FrameRef& frame) {
    if (!on_host(frame)) return std::nullopt;
    if (tree_->is_core()) {
      return Error(ErrorCode::evaluation, "no code can run in a core",
                   "Names, attributes and subscripts can be read.");
    }
    const ThreadRef stopped_thread = tree_->get(frame.thread.process)->stop()->stop.frame.thread;
    if (device_of(stopped_thread).runs_on_host()) return std::nullopt;
    return Error(ErrorCode::evaluation,
                 "no code can run on the host while a kernel is stopped on the GPU",
                 "Names, attributes and subscripts can still be read.");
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
        if (state_.user_code.may_be_users(*module) && module->debug_info() != nullptr)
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
    for (const auto& process : tree_->all()) process->breakpoints_changed();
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
      asked = state_.table.get(id);
    });
    return state_.table.has(id) ? state_.table.get(id) : asked;
  }

  void refuse(BreakpointId id, const std::string& problem) {
    if (!state_.table.has(id)) return;
    const BreakpointRequest request = state_.table.get(id).request;
    const std::string cause = fmt::format("the {} at {} is malformed: {}",
                                          request.condition.empty() ? "message" : "condition",
                                          to_string(request.location), problem);
    if (id == edit_.id) {
      edit_.problem = cause;
    } else if (strict_conditions_) {
      state_.notifier.fail(
          Error(ErrorCode::usage, cause, "Write it in the language of its line.").what(),
          status_wrong_call);
    }
  }

  // Many sites bind at once, and the listener hears of them together.
  void announce(BreakpointId id) {
    if (id == edit_.id || !unannounced_.insert(id).second) return;
    state_.notifier.tell([this, id](Listener& listener) {
      unannounced_.erase(id);
      if (state_.table.has(id)) listener.on_breakpoint_changed(state_.table.get(id));
    });
  }

  Program attach_options_;
  bool strict_conditions_ = false;
  Edit edit_;
  std::set<BreakpointId> unannounced_;
  SessionState state_;
  std::unique_ptr<ProcessTree> tree_ = std::make_unique<ProcessTree>(state_);
};

}  // namespace

std::unique_ptr<Session> Session::create(EventLoop& loop, Listener& listener) {
  return std::make_unique<LocalSession>(loop, listener);
}

std::unique_ptr<Session> Session::open_core(EventLoop& loop, Listener& listener,
                                            const CoreRequest& core, const std::string& gpu_core) {
  auto session = std::make_unique<LocalSession>(loop, listener);
  session->adopt_core(core, gpu_core);
  return session;
}

}  // namespace sonde
