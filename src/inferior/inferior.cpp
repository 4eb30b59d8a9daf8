#include "inferior/inferior.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "stack/python_frames.h"
#include "target/arch/arch.h"
#include "target/procfs.h"
#include "values/python.h"

namespace sonde {
namespace {

bool is_sondes(const MachineFrame& frame) {
  return frame.module && UserCode::glue_of(*frame.module) == "Sonde";
}

// Makes threadIdx name a kernel thread that is parked.
class LentThreadIndex {
 public:
  LentThreadIndex(Memory& memory, Address address, const Coordinates& index)
      : memory_(memory), address_(address), own_(memory.read<Coordinates>(address)) {
    memory.write(address, index);
  }
  LentThreadIndex(const LentThreadIndex&) = delete;
  LentThreadIndex& operator=(const LentThreadIndex&) = delete;
  ~LentThreadIndex() { memory_.write_some(address_, &own_, sizeof own_); }

 private:
  Memory& memory_;
  Address address_;
  Coordinates own_;
};

}  // namespace

Inferior::Inferior(ProcessId id, UserCode& user_code)
    : id(id),
      user_code(user_code),
      owned_memory(std::make_unique<ProcessMemory>(id)),
      modules_(id, memory),
      folder_(procfs::working_folder(id)) {}

Inferior::Inferior(ProcessId id, UserCode& user_code, std::unique_ptr<Memory>&& memory,
                   Modules modules, std::string folder)
    : id(id),
      user_code(user_code),
      owned_memory(std::move(memory)),
      modules_(std::move(modules)),
      folder_(std::move(folder)) {}

std::vector<ThreadId> Inferior::threads() {
  std::vector<ThreadId> ids = backend ? backend->threads() : procfs::threads(id);
  std::stable_partition(ids.begin(), ids.end(), [&](ThreadId each) { return each == id; });
  return ids;
}

std::string Inferior::thread_name(ThreadId thread) const {
  if (!core) return procfs::thread_name(id, thread);
  return thread == id ? core->name : std::string();
}

std::string Inferior::command_line() const {
  return core ? core->command : procfs::command_line(id);
}

void Inferior::refresh() {
  if (!std::exchange(stale_, false)) return;
  modules_.refresh();
  if (cpu_runtime_ && modules_.at(cpu_runtime_->runtime()->start()) != cpu_runtime_->runtime())
    cpu_runtime_.reset();
  if (!cpu_runtime_) cpu_runtime_ = CpuRuntime::find(memory, modules_);
}

void Inferior::libraries_added(const std::vector<AddressRange>& code) {
  stale_ = stale_ || !modules_.add(code);
  if (!stale_ && !cpu_runtime_) cpu_runtime_ = CpuRuntime::find(memory, modules_);
}

const Modules& Inferior::modules() {
  refresh();
  return modules_;
}

std::vector<Library> Inferior::libraries() {
  std::vector<Library> list;
  for (const ModulePtr& module : modules().all()) {
    list.push_back({module->path(), module->start(),
                    module->file() != nullptr && module->file()->has_debug_info()});
  }
  return list;
}

CpuRuntime* Inferior::cpu_runtime() {
  refresh();
  return cpu_runtime_.get();
}

const std::vector<cpython::PythonThread>& Inferior::python_threads() {
  const bool is_halted = backend && !backend->is_running();
  const bool were_halted = std::exchange(python_threads_hold_, is_halted);
  if (python_ && (python_threads_.empty() || !is_halted || !were_halted))
    python_threads_ = python_->threads();
  return python_threads_;
}

cpython::Interpreter* Inferior::python() {
  // A program can map two interpreters and start only one.
  if (!python_threads().empty()) return python_.get();
  for (const ModulePtr& module : modules().all()) {
    const bool may_have =
        module == modules_.executable() || base_name(module->path()).starts_with("libpython");
    if (!may_have || !module->exported("Py_IsInitialized")) continue;
    try {
      python_ = cpython::Interpreter::open(
          memory, [module](std::string_view name) { return module->exported(name); },
          module->path());
      python_->summarize_array = [this](Address object) {
        return values::summarize_python_array(memory, object);
      };
      if (!python_threads().empty()) break;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the agent has reported its version
    }
  }
  return python_.get();
}

ThreadRef Inferior::thread_ref(ThreadId thread) {
  return {id, thread, cpu_runtime() != nullptr ? cpu_runtime()->running_on(thread) : std::nullopt};
}

std::vector<KernelThread> Inferior::kernel_threads_on_host() {
  std::vector<KernelThread> all;
  if (cpu_runtime() == nullptr) return all;
  for (const CpuRuntime::KernelThreadState& each : cpu_runtime()->resident_threads())
    all.push_back(each.thread);
  return all;
}

ThreadRef Inferior::with_kernel(const ThreadRef& thread) {
  return thread.kernel ? thread : thread_ref(thread.thread);
}

Registers Inferior::registers_of(ThreadId thread) {
  const auto crash = crashes.find(thread);
  if (crash != crashes.end())
    return arch::registers_in_signal_context(memory, crash->second.context);
  return registers(thread).general;
}

std::vector<MachineFrame> Inferior::machine_frames(ThreadId thread, std::size_t limit) {
  return unwind(memory, modules(), registers(thread).general, limit);
}

std::optional<cpython::PythonThread> Inferior::python_thread(ThreadId thread) {
  if (python() == nullptr) return std::nullopt;
  const Address pthread = registers(thread).thread_pointer;
  std::optional<cpython::PythonThread> found;
  for (const cpython::PythonThread& each : python_threads()) {
    if (each.pthread == pthread && (!found || each.holds_gil)) found = each;
  }
  return found;
}

CpuRuntime::KernelThreadState Inferior::locate(const KernelThread& thread) {
  const auto place = cpu_runtime() != nullptr ? cpu_runtime()->locate(thread) : std::nullopt;
  if (!place || (!place->parked && place->state != CpuRuntime::ThreadState::running)) {
    throw Error(ErrorCode::wrong_state, "that kernel thread has not started, or has finished",
                "`kernels` lists the threads that are live.");
  }
  return *place;
}

ThreadId Inferior::launcher_of(const ThreadRef& thread) {
  return thread.kernel ? locate(*thread.kernel).launcher : thread.thread;
}

Address Inferior::spare_stack(ThreadId thread) {
  const auto suspended =
      cpu_runtime() != nullptr ? cpu_runtime()->suspended_registers(thread) : std::nullopt;
  const Address sp = suspended ? suspended->sp() : registers(thread).general.sp();
  return (sp - 2 * arch::red_zone) & ~(arch::stack_alignment - 1);
}

Inferior::StackKey Inferior::key_of(const ThreadRef& thread) {
  if (!thread.kernel) return {thread.thread, 0, {}, {}};
  return {0, thread.kernel->launch.id, thread.kernel->block, thread.kernel->thread};
}

Stack& Inferior::stack(const ThreadRef& asked) {
  const ThreadRef thread = with_kernel(asked);
  const StackKey key = key_of(thread);
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  Stack stack{.names_glue = names_glue};
  const ThreadId host = launcher_of(thread);
  std::optional<Registers> host_registers;
  if (thread.kernel) {
    const CpuRuntime::KernelThreadState place = locate(*thread.kernel);
    stack.machine =
        unwind(memory, modules(), place.parked ? *place.parked : registers_of(place.host));
    stack.kernel_machine_frames = stack.machine.size();
    host_registers = cpu_runtime()->suspended_registers(host);
  }
  const std::vector<MachineFrame> own =
      unwind(memory, modules(), host_registers ? *host_registers : registers_of(host));
  stack.machine.insert(stack.machine.end(), own.begin(), own.end());
  const Address pthread = registers(host).thread_pointer;
  merge_frames(stack,
               python() != nullptr
                   ? python_frames_of(*python_, python_threads(), memory, pthread, stack.machine)
                   : cpython::PythonStack{},
               user_code, folder_);
  std::erase_if(stack.frames, [&](const StackFrame& frame) {
    return !frame.python && is_sondes(stack.machine[frame.machine]) &&
           frame.machine + 1 < stack.machine.size();
  });
  if (const auto adjustment = adjustments_.find(key); adjustment != adjustments_.end()) {
    adjustment->second(stack);
  }
  return stacks_[key] = std::move(stack);
}

void Inferior::adjust_stack(const ThreadRef& thread, std::function<void(Stack&)> adjustment) {
  adjustments_[key_of(thread)] = std::move(adjustment);
  stacks_.erase(key_of(thread));
}

void Inferior::forget_stop() {
  forget_stacks();
  adjustments_.clear();
}

std::string Inferior::python_path(const std::string& file) const {
  return file.starts_with('<') ? file : absolute_path(file, folder_);
}

void Inferior::change_memory(AddressRange bytes, const std::function<void()>& change) {
  CpuRecording* recording = cpu_recording();
  if (recording == nullptr || !recording->is_open()) return change();
  const std::string before = memory.read_bytes(bytes.start, bytes.end - bytes.start);
  change();
  Address pc = 0;
  for (const CpuRuntime::KernelThreadState& each : cpu_runtime()->resident_threads()) {
    if (each.state != CpuRuntime::ThreadState::running) continue;
    const Stack& running = stack({id, each.host, each.thread});
    pc = running.machine[running.frames[running.first_of_users()].machine].registers.pc();
  }
  recording->note_change(pc, bytes.start, before, memory.read_bytes(bytes.start, before.size()));
}

void Inferior::load_symbols(Module& module, bool for_kernels) {
  if (for_kernels && cpu_runtime() != nullptr)
    backend->load_symbols(*cpu_runtime()->runtime(), false);
  backend->load_symbols(module, &module == modules().executable().get());
}

void Inferior::in_frame(const FrameRef& ref, const std::function<void(NativeFrame&)>& use) {
  const ThreadRef thread = with_kernel(ref.thread);
  const Stack& frames = stack(thread);
  const StackFrame& frame = frames.frames.at(ref.index);
  FramePlace place{.thread = launcher_of(thread),
                   .frame = frames.machine[frame.machine],
                   .inline_level = frame.inline_level};
  const bool in_kernel = frame.shown.kind == FrameKind::device;
  std::optional<LentThreadIndex> lent;
  if (in_kernel) {
    const CpuRuntime::KernelThreadState state = locate(*thread.kernel);
    place.thread = state.host;
    if (backend->can_resume()) lent.emplace(memory, state.thread_index, state.thread.thread);
  }
  const Registers& wanted = place.frame.registers;
  const Registers own = registers(place.thread).general;
  place.is_innermost = own.pc() == wanted.pc() && own.sp() == wanted.sp();
  place.has_frame_pointer =
      wanted.has(arch::frame_register) &&
      place.frame.cfa == wanted.values[arch::frame_register] + arch::frame_record_size;
  place.spare_stack = spare_stack(place.thread);
  if (const ModulePtr& module = place.frame.module) {
    place.has_inlined_calls = module->scopes_at(wanted.code_address()).size() > 1;
    load_symbols(*module, in_kernel);
  }
  use(*backend->frame(std::move(place), memory, modules()));
}

}  // namespace sonde
