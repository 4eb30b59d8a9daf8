#include "control/attach/attachment.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "control/attach/loader_data.h"
#include "inferior/safe_threads.h"
#include "runtime/launches/log.h"
#include "target/arch/arch.h"
#include "target/permission.h"
#include "target/procfs.h"

namespace sonde {
namespace {

constexpr int tries_to_leave_libc = 20;
constexpr std::size_t libc_frames_searched = 32;

bool is_loader(const MachineFrame& frame) {
  return frame.module && base_name(frame.module->path()).starts_with("ld-");
}

Address entry_point_of(ProcessId process) {
  const std::string bytes = read_file(fmt::format("/proc/{}/auxv", process)).value_or("");
  Elf64_auxv_t item{};
  for (std::size_t at = 0; at + sizeof item <= bytes.size(); at += sizeof item) {
    std::memcpy(&item, bytes.data() + at, sizeof item);
    if (item.a_type == AT_ENTRY) return item.a_un.a_val;  // NOLINT(*union-access)
  }
  return 0;
}

// A copy of the agent in the program's own /tmp, for as long as it takes to load it. It is made
// for a program that can't see Sonde's files, or may not read them.
class LentAgent {
 public:
  LentAgent(ProcessId process, const std::string& agent)
      : outside_(fmt::format("/proc/{}/root/tmp/libsonde-agent-XXXXXX", process)) {
    const Descriptor file(mkostemp(outside_.data(), O_CLOEXEC));
    if (!file) throw system_error("cannot copy the agent into the program's /tmp");
    write_all(file.get(), read_file(agent).value_or(""));
    fchmod(file.get(), S_IRUSR | S_IRGRP | S_IROTH);
  }
  LentAgent(const LentAgent&) = delete;
  LentAgent& operator=(const LentAgent&) = delete;
  ~LentAgent() { unlink(outside_.c_str()); }

  [[nodiscard]] std::string path() const { return outside_.substr(outside_.find("/tmp/")); }

 private:
  std::string outside_;
};

// A GPU's session gets the agent that records launches.
std::string library_for(const SessionState& session) {
  return support_folder() + "/" +
         (session.vendor != Vendor::none ? launches::library_name : agent::library_name);
}

}  // namespace

void Attachment::note_exit() {
  if (!exit_ && inferior_.backend) exit_ = inferior_.backend->exit_status();
}

// Only SIGKILL ends a halted process, and only that end can go unreported.
ExitStatus Attachment::exit_status() const {
  return exit_.value_or(ExitStatus{status_for_signal(SIGKILL), SIGKILL});
}

void Attachment::run_to_entry() {
  Backend& backend = *inferior_.backend;
  const Address entry = entry_point_of(inferior_.id);
  if (entry == 0 || backend.registers(inferior_.id).general.pc() == entry) return;
  backend.add_breakpoint(entry);
  do {
    backend.resume(std::nullopt);
  } while (backend.wait_for_halt().kind == Halt::Kind::interrupted);
  if (backend.status() == Backend::Status::ended)
    throw Error(ErrorCode::program_gone, "the program has ended");
  backend.remove_breakpoint(entry);
  inferior_.libraries_changed();
  inferior_.forget_stop();
}

bool Attachment::is_running_python() {
  const std::optional<ThreadId> holder = gil_holder(inferior_);
  if (!holder || inferior_.registers(*holder).is_blocked()) return false;
  const Stack& stack = inferior_.stack({inferior_.id, *holder});
  return stack.frames[stack.first_shown()].python.has_value();
}

// Such a thread has the loader's lock, and may have it for ever.
bool Attachment::is_loading_a_library() {
  return std::ranges::any_of(procfs::threads(inferior_.id), [&](ThreadId thread) {
    return std::ranges::any_of(inferior_.machine_frames(thread, SIZE_MAX), is_loader);
  });
}

// Runs a thread until it has left libc, or sleeps.
std::optional<ThreadId> Attachment::make_safe_thread() {
  Backend& backend = *inferior_.backend;
  for (int tries = 0; tries < tries_to_leave_libc; ++tries) {
    const std::vector<ThreadId> threads = inferior_.threads();
    const auto safe = std::ranges::find_if(
        threads, [&](ThreadId each) { return can_call_libc(inferior_, each); });
    if (safe != threads.end()) return *safe;
    const ThreadId thread = threads.at(tries % threads.size());
    const std::vector<MachineFrame> frames = inferior_.machine_frames(thread, libc_frames_searched);
    const auto outside = std::ranges::find_if_not(frames, may_hold_libc_lock);
    if (outside == frames.end()) continue;
    backend.add_breakpoint(outside->registers.pc());
    backend.resume(thread);
    backend.while_waiting.on_tick = [&] { backend.interrupt(); };
    const Halt halt = backend.wait_for_halt();
    backend.while_waiting.on_tick = nullptr;
    if (backend.status() == Backend::Status::ended)
      throw Error(ErrorCode::program_gone, "the program has ended");
    backend.remove_breakpoint(outside->registers.pc());
    inferior_.forget_stacks();
    if (halt.kind == Halt::Kind::signal) break;
  }
  return std::nullopt;
}

Address Attachment::find_function(std::string_view name) {
  for (const ModulePtr& module : inferior_.modules().all()) {
    const auto found = UserCode::glue_of(*module) == "libc" ? module->exported(name) : std::nullopt;
    if (found) return *found;
  }
  throw Error(ErrorCode::unsupported, fmt::format("the program has no {}", name));
}

// The last page of a library's code usually ends in padding that nothing uses. The system's
// libraries come last, and are tried first: the user's need theirs for detours.
Address Attachment::place_loader() {
  const std::size_t size = arch::loader_code(0).size();
  const std::size_t margin = 64;
  const std::vector<ModulePtr>& modules = inferior_.modules().all();
  for (const ModulePtr& module : std::vector(modules.rbegin(), modules.rend())) {
    if (!module->path().starts_with('/')) continue;
    const std::string end =
        inferior_.memory.read_bytes(module->end() - size - margin, size + margin);
    if (end.find_first_not_of('\0') == std::string::npos) return module->end() - size;
  }
  throw Error(ErrorCode::unsupported, "the program's code has no spare room");
}

// One that an earlier attach has left is used again, under the name that it was loaded by.
std::string Attachment::agent_in_reach() const {
  std::string own = real_path(library_for(session_));
  const std::string stem = real_path(support_folder()) + "/libsonde-agent";
  for (const ModulePtr& module : inferior_.modules().all()) {
    const std::string& path = module->path();
    if (path.starts_with("/tmp/libsonde-agent-")) return path.substr(0, path.find(' '));
    if (path.starts_with(stem) && path.ends_with(".so")) return path;
  }
  struct stat process {};
  stat(fmt::format("/proc/{}", inferior_.id).c_str(), &process);
  return shares_namespace(inferior_.id, "mnt") && process.st_uid == geteuid() ? own : "";
}

void Attachment::run_loader(ThreadId thread) {
  // The agent could then reach neither Sonde's socket nor Sonde.
  if (!shares_namespace(inferior_.id, "net") && !shares_namespace(inferior_.id, "pid")) {
    throw Error(ErrorCode::unsupported, "the program is in another network namespace",
                fmt::format("Run Sonde under `nsenter --net --target {}`.", inferior_.id));
  }
  LoaderData data{.dlopen = find_function("dlopen"),
                  .dlsym = find_function("dlsym"),
                  .dlerror = find_function("dlerror"),
                  .errno_location = find_function("__errno_location"),
                  .start = {.sonde = shares_namespace(inferior_.id, "pid") ? getpid() : -1}};
  std::string path = agent_in_reach();
  std::optional<LentAgent> lent;
  if (path.empty()) path = lent.emplace(inferior_.id, library_for(session_)).path();
  path.copy(data.path.data(), data.path.size() - 1);
  std::string_view(agent::late_start_function).copy(data.function.data(), data.function.size() - 1);
  session_.server.name().copy(data.start.socket.data(), data.start.socket.size() - 1);

  const Address data_at =
      (inferior_.spare_stack(thread) - sizeof data) & ~(arch::stack_alignment - 1);
  const Address code_at = place_loader();
  const std::string code = arch::loader_code(data_at);
  inferior_.memory.write(data_at, data);
  inferior_.memory.write_bytes(code_at, code);
  runner_.run_code(thread, code_at, code_at + arch::loader_trap_offset(), data_at);
  inferior_.memory.write_bytes(code_at, std::string(code.size(), '\0'));
  inferior_.libraries_changed();
  data = inferior_.memory.read<LoaderData>(data_at);
  if (data.start.landmarks.trampoline == 0) {
    throw Error(ErrorCode::system, inferior_.memory.read_c_string(data.error));
  }
  inferior_.agent = data.start.landmarks;
  inferior_.agent_runs_python = data.start.python_running;
  python_.send_whole_config();
}

void Attachment::load_agent() {
  if (!lacks_agent() || is_loading_a_library()) return;
  const std::optional<ThreadId> thread = make_safe_thread();
  if (!thread) return;
  try {
    run_loader(*thread);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::program_gone || error.code() == ErrorCode::tracer_lost) throw;
    has_failed_ = true;
    if (inferior_.python() == nullptr && inferior_.cpu_runtime() == nullptr) return;
    const std::string problem = fmt::format(
        "Python and kernels can be looked at but not stopped in, because the agent can't be "
        "loaded: {}",
        error.what());
    session_.table.note_unsupported_python(problem);
    session_.notifier.notice(problem);
  }
}

void Attachment::dismiss_agent() {
  if (!inferior_.agent) return;
  if (const std::optional<ThreadId> thread = make_safe_thread()) runner_.run_job(*thread, {});
}

}  // namespace sonde
