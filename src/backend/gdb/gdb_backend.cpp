#include "backend/gdb/gdb_backend.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "backend/gdb/gdb_frame.h"
#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "target/arch/arch.h"
#include "target/lineage.h"
#include "target/procfs.h"
#include "target/system_calls.h"

namespace sonde::gdb {
namespace {

// A gdb that lacks one of these settings doesn't need it.
constexpr std::array settings = {
    "mi-async on",
    "confirm off",
    "width 0",
    "height 0",
    "auto-solib-add off",
    "auto-load python-scripts off",
    "auto-load gdb-scripts off",
    "auto-load guile-scripts off",
    // The default names the folder that is emptied next, and gdb takes an empty one for any. It
    // would then load a libthread_db from wherever a core says that its libc was.
    "auto-load safe-path /lib:/lib64:/usr/lib:/usr/lib64",
    "debug-file-directory",
    "debuginfod enabled off",
    "exec-file-mismatch off",
    "breakpoint always-inserted on",
    "print frame-arguments none",
    "print frame-info location",
    "print thread-events off",
    "print object on",
    "print static-members off",
    "print elements 200",
    "print max-depth 6",
    "max-value-size 16777216",
    "unwindonsignal on",
    "range-stepping off",
    // A thread that is stepping through gdb's copy of an instruction is lost if gdb is killed.
    "displaced-stepping off",
};

constexpr std::array special_registers = {arch::thread_pointer_name, arch::system_call_name};
constexpr std::string_view pc_name = arch::register_names[arch::pc_register];

// "Thread 0x7f00 (LWP 41)", "LWP 41" or "process 41".
ThreadId thread_in(std::string_view target_id) {
  const std::size_t lwp = target_id.find("LWP ");
  target_id.remove_prefix(lwp != std::string_view::npos ? lwp + 4 : target_id.find(' ') + 1);
  return static_cast<ThreadId>(
      parse_integer(target_id.substr(0, target_id.find_first_not_of("0123456789"))).value_or(0));
}

[[noreturn]] void refuse_attach(ProcessId process, const std::string& reason) {
  if (procfs::has_ended(process)) throw Error(ErrorCode::program_gone, "the program has ended");
  if (const ProcessId other = procfs::tracer(process)) {
    throw Error(ErrorCode::attach_denied,
                fmt::format("process {} is already traced by process {}", process, other),
                "End that debugger or tracer first.");
  }
  throw Error(ErrorCode::attach_denied,
              fmt::format("gdb cannot attach to process {}: {}", process, trim(reason)),
              "In a container, allow ptrace (docker run --cap-add SYS_PTRACE). Elsewhere, "
              "kernel.yama.ptrace_scope must be 0 or 1.");
}

// cuda-gdb starts a thread when it finds the driver, and that thread blocks SIGCHLD only once it
// runs. If it takes one first, cuda-gdb waits in sigsuspend for a stop that has already happened.
// A SIGCHLD there only makes a gdb call waitpid again, so one too many does no harm.
void replace_lost_sigchld(ProcessId gdb) {
  const auto call = procfs::system_call(gdb, gdb);
  if (call && call->number == SYS_rt_sigsuspend) ::kill(gdb, SIGCHLD);
}

}  // namespace

GdbBackend::GdbBackend(const std::string& gdb, bool is_vendors, const std::string& temporary_folder)
    : is_vendors_(is_vendors), client_(gdb, is_vendors ? -1 : guard_.gdbs_end(), temporary_folder) {
  client_.on_record = [this](const MiRecord& record) { take_record(record); };
  client_.on_console = [this](std::string_view text) { take_console(text); };
  client_.while_waiting = &while_waiting;
  client_.on_silence = [this] { check_for_unseen_death(); };
  for (const char* setting : settings) client_.send(fmt::format("-gdb-set {}", setting));
  client_.send(console_command("handle all nostop noprint pass"));
  client_.send(console_command("handle SIGINT nostop noprint pass"));
  client_.send(console_command("handle SIGSTOP stop nopass"));
}

GdbBackend::~GdbBackend() {
  const bool lives = is_attached_ && status_ != Status::ended && !procfs::has_ended(process_) &&
                     !procfs::has_signal(process_, "ShdPnd:", SIGKILL);
  if (!lives) {
    guard_.dismiss();
    return;
  }
  ::kill(-client_.process(), SIGKILL);
  try {
    guard_.await_repair();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
  }
}

GdbBackend::Calling::Calling(GdbBackend& backend, bool calls, ThreadId thread)
    : backend_(backend), calls_(calls) {
  backend.registers_.erase(thread);
  if (!calls) return;
  backend.calling_ = true;
  backend.moved_.insert(thread);
  if (!std::exchange(backend.locked_, true)) backend.client_.send("-gdb-set scheduler-locking on");
  backend.choose_visible_events(true);
  backend.client_.send(console_command("disable"));
}

GdbBackend::Calling::~Calling() {
  backend_.calling_ = false;
  try {
    if (calls_) backend_.client_.send(console_command("enable"));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next command finds gdb gone too
  }
}

int GdbBackend::version() {
  // The variable came with gdb 9.
  const int major = client_.run("-data-evaluate-expression $_gdb_major").fields["value"].number();
  if (major == 0) {
    throw Error(ErrorCode::tracer_lost, "this gdb is too old: Sonde needs gdb 9 or later",
                "Install a newer one (conda install gdb needs no root), and put it first on PATH "
                "or set SONDE_GDB to its path.");
  }
  return major;
}

std::vector<std::string> GdbBackend::crash_handling() const {
  std::vector<std::string> commands = {
      console_command(fmt::format("handle SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGSYS {} pass",
                                  stop_on_crashes_ ? "stop" : "nostop noprint"))};
  for (const int signal : catches_.stopping_signals) {
    if (is_crash_signal(signal)) commands.push_back(signal_handling(signal, true));
  }
  return commands;
}

void GdbBackend::stop_on_crashes() {
  stop_on_crashes_ = true;
  for (const std::string& command : crash_handling()) client_.send(command);
}

void GdbBackend::halt_again() {
  ::kill(process_, SIGSTOP);
  resume(std::nullopt);
  wait_for_halt();
}

void GdbBackend::take_stop(const MiValue& stop) {
  // cuda-gdb says this halfway through an attach, and then resumes the process by itself.
  if (stop.items.empty() && (register_numbers_.empty() || !can_run_alone_)) return;
  const std::string& signal = stop["signal-name"].text;
  // A SIGCONT discards a SIGSTOP that is still on its way.
  if (signal == "SIGSTOP" ||
      (signal == "SIGCONT" && !procfs::has_signal(process_, "ShdPnd:", SIGSTOP)))
    interrupting_ = false;
  if (stop["reason"].text.starts_with("exited")) {
    const int number = signal_number(signal).value_or(0);
    const auto code = static_cast<int>(std::strtol(stop["exit-code"].text.c_str(), nullptr, 8));
    exit_ = {number != 0 ? status_for_signal(number) : code, number};
  }
  if (!std::exchange(awaits_stop_, false)) return;
  stops_.push_back(stop);
  if (status_ == Status::running) status_ = Status::halted;
}

// After an exec, gdb reports no stop if a breakpoint's address is not in the new program. So its
// message is the only sure sign.
void GdbBackend::take_console(std::string_view text) {
  if (!text.starts_with("process ") || (!awaits_stop_ && !calling_) ||
      !text.starts_with(fmt::format("process {} is executing new program", process_)))
    return;
  awaits_stop_ = false;
  status_ = Status::replaced;
  libraries_.clear();
  if (on_exec) on_exec();
}

void GdbBackend::take_record(const MiRecord& record) {
  const MiValue& fields = record.fields;
  if (record.name == "stopped") {
    take_stop(fields);
  } else if (record.name == "thread-created") {
    ++thread_count_;
    ++threads_seen_;
  } else if (record.name == "thread-exited") {
    --thread_count_;
    if (const auto known = threads_.find(fields["id"].number()); known != threads_.end())
      moved_.erase(known->second);
    threads_.erase(fields["id"].number());
  } else if (record.name == "thread-group-exited") {
    status_ = Status::ended;
  } else if (record.name == "library-loaded") {
    const auto& ranges = fields["ranges"].items;
    const auto bound = [&](const char* name) -> Address {
      return ranges.empty() ? 0 : parse_hex(ranges[0][name].text).value_or(0);
    };
    libraries_.push_back(
        {.name = fields["host-name"].text, .start = bound("from"), .end = bound("to")});
  } else if (record.name == "library-unloaded") {
    std::erase_if(libraries_,
                  [&](const Library& each) { return each.name == fields["host-name"].text; });
  } else if (record.name == "breakpoint-created") {
    new_watchpoint_ = fields["bkpt"];
  }
}

void GdbBackend::attach(ProcessId process, bool stop_on_crashes) {
  if (process_ == process) return;
  version();  // Under gdb 8, a step changes the program's registers.
  process_ = process;
  stop_on_crashes_ = stop_on_crashes;
  for (const std::string& command : crash_handling()) client_.send(command);
  // With the file and no symbols, gdb finds the libraries without reading the interpreter's DWARF.
  client_.run(fmt::format("-file-exec-file /proc/{}/exe", process));
  prepare_transparency();
  awaits_stop_ = is_attached_ = true;
  const Answer answer = client_.run(fmt::format("-target-attach {}", process));
  is_attached_ = answer.error.empty();
  if (!is_attached_) refuse_attach(process, answer.error);
  if (wait_for_halt().kind == Halt::Kind::ended) refuse_attach(process, {});
  // Without the thread, cuda-gdb may name a GPU's registers.
  const std::vector<Answer> answers =
      client_.run_all({"-data-list-register-names --thread 1", "-gdb-set scheduler-locking off",
                       console_command("catch exec")});
  can_run_alone_ = answers[1].error.empty();
  const std::vector<MiValue>& names = answers[0].fields["register-names"].items;
  const auto add = [&](std::string_view name) {
    const auto found = std::ranges::find(names, name, &MiValue::text);
    if (found == names.end())
      throw Error(ErrorCode::unsupported,
                  fmt::format("only {} programs can be debugged", arch::name));
    register_numbers_ += fmt::format(" {}", found - names.begin());
  };
  std::ranges::for_each(arch::register_names, add);
  std::ranges::for_each(special_registers, add);
  for (const std::string& name : arch::call_clobbered_register_names()) {
    call_clobbered_numbers_ +=
        fmt::format(" {}", std::ranges::find(names, name, &MiValue::text) - names.begin());
  }
  if (!is_vendors_) client_.send(console_command("catch vfork"));
  interrupted_calls_.emplace(process);
  finish_interrupted_calls({});
}

void GdbBackend::check_for_unseen_death() {
  if (is_held_ && procfs::has_signal(process_, "ShdPnd:", SIGCONT)) {
    set_suspended(false);
    is_held_ = false;
    awaits_stop_ = true;
    locked_ = false;
    try {
      client_.send("-gdb-set scheduler-locking off\n-exec-continue");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next read finds gdb gone too
    }
  }
  // gdb gets from one look to the next to report the end, which only it knows the status of.
  constexpr std::chrono::milliseconds time_between_looks(400);
  const auto now = std::chrono::steady_clock::now();
  if (now < looked_for_death_at_ + time_between_looks) return;
  looked_for_death_at_ = now;
  replace_lost_sigchld(client_.process());
  if (process_ == 0) return;
  const bool is_dead = is_all_zombies(process_);
  if (std::exchange(seen_dead_, is_dead) && is_dead) client_.abandon();
}

void GdbBackend::halt_at_library_changes() {
  client_.send(console_command("catch load"));
  client_.send(console_command("catch unload"));
}

void GdbBackend::forget_image() {
  client_.on_line = nullptr;
  client_.run_all({console_command("delete"), console_command("catch exec")});
  if (!is_vendors_) client_.send(console_command("catch vfork"));
  interrupted_calls_.emplace(process_);
  status_ = Status::halted;
  executable_loaded_ = false;
  added_files_.clear();
  catches_.system_calls.clear();
  system_call_catchpoints_.clear();
  threads_.clear();
  registers_.clear();
  moved_.clear();
  breakpoints_.clear();
}

void GdbBackend::detach() {
  if (is_running()) {
    interrupt();
    wait_for_halt();
  }
  client_.run(console_command("delete"));
  const bool was_suspended = std::exchange(is_suspended_, false);
  // A SIGSTOP that is still on its way would stop the process for good.
  while (interrupting_ && status_ != Status::ended) {
    resume(std::nullopt);
    wait_for_halt();
  }
  if (status_ == Status::ended) return;
  if ((was_suspended || is_suspended_) && !procfs::has_signal(process_, "ShdPnd:", SIGCONT))
    ::kill(process_, SIGSTOP);
  // cuda-gdb calls the driver to let go of the GPU.
  const std::string error =
      client_.run_all({"-gdb-set may-call-functions on", "-target-detach"}).back().error;
  is_attached_ = false;
  guard_.dismiss();
  if (error.empty() || status_ == Status::ended || procfs::has_ended(process_)) return;
  throw Error(ErrorCode::system,
              fmt::format("gdb cannot detach from process {}: {}", process_, error),
              "Check that the program goes on: a GPU may have been left halted.");
}

void GdbBackend::kill() {
  ::kill(process_, SIGKILL);
}

std::optional<ExitStatus> GdbBackend::exit_status() {
  constexpr int most_ticks = 500;
  for (int tick = 0; awaits_stop_ && !exit_ && tick < most_ticks; ++tick) client_.pump(true);
  return exit_;
}

void GdbBackend::run(std::string command, bool alone) {
  choose_visible_events(false);
  guard_.arm(!is_foreground_job_ || alone || has_sondes_traps || !breakpoints_.empty());
  std::vector<std::string> commands;
  if (std::exchange(locked_, alone) != alone) {
    commands.push_back(fmt::format("-gdb-set scheduler-locking {}", alone ? "on" : "off"));
  }
  commands.push_back(std::move(command));
  registers_.clear();
  awaits_stop_ = true;
  if (status_ == Status::halted) status_ = Status::running;
  const Answer answer = client_.run_all(commands).back();
  if (answer.error.empty()) return;
  awaits_stop_ = false;
  if (is_running()) status_ = Status::halted;
  // gdb resumes threads one by one, and the first can end the program before the last is resumed.
  const bool is_ending = contains(answer.error, "No such process");
  if (status_ != Status::halted || is_ending || procfs::has_ended(process_))
    throw Error(ErrorCode::program_gone, "the program has ended");
  throw Error(ErrorCode::system, "gdb cannot resume the program: " + answer.error);
}

void GdbBackend::resume(std::optional<ThreadId> only) {
  if (!only && holds_suspended()) return;
  run("-exec-continue " + (only ? thread_option(*only) : ""), only.has_value());
}

void GdbBackend::step_instruction(ThreadId thread) {
  run("-exec-step-instruction " + thread_option(thread), true);
}

// gdb's own interrupt is a SIGINT, which a program that waits for signals would take.
void GdbBackend::interrupt() {
  if (std::exchange(is_held_, false)) {
    status_ = Status::halted;
    stops_.emplace_back();
    return;
  }
  guard_.arm(true);
  if ((is_running() || calling_) && !std::exchange(interrupting_, true)) ::kill(process_, SIGSTOP);
}

std::optional<Halt> GdbBackend::take_halt() {
  if (status_ == Status::replaced)
    throw Error(ErrorCode::program_gone, "the program has replaced itself");
  if (stops_.empty()) return std::nullopt;
  const MiValue stop = std::move(stops_.front());
  stops_.pop_front();
  Halt halt = halt_from(stop);
  if (halt.kind == Halt::Kind::ended || !interrupted_calls_) return halt;
  finish_interrupted_calls(halt);
  const bool is_signal = halt.kind == Halt::Kind::signal;
  const bool is_withheld = is_signal && catches_.withheld_signals.contains(halt.number);
  const bool is_wanted = is_signal && catches_.stopping_signals.contains(halt.number);
  if ((is_withheld || take_job_signal(halt)) && !is_wanted) halt.kind = Halt::Kind::interrupted;
  return halt;
}

std::optional<Halt> GdbBackend::poll_halt() {
  client_.pump(false);
  return take_halt();
}

bool GdbBackend::is_frozen(ThreadId thread) const {
  return procfs::status_field(thread, "State:").starts_with('t');
}

std::vector<ThreadId> GdbBackend::threads() {
  return procfs::threads(process_);
}

Halt GdbBackend::wait_for_halt() {
  while (stops_.empty() && status_ != Status::replaced) client_.pump(true);
  return take_halt().value_or(Halt{});
}

Halt GdbBackend::halt_from(const MiValue& stop) {
  const std::string& reason = stop["reason"].text;
  if (status_ == Status::ended || reason.starts_with("exited") || reason == "no-resumed")
    return {Halt::Kind::ended};
  // A GPU's halt is no host thread's, whichever thread gdb names.
  const bool is_on_gpu = stop.has("CudaFocus") || stop["frame"]["arch"].text.starts_with("amdgcn");
  const int number = stop["thread-id"].number();
  if (!threads_.contains(number) && number != 0 && !is_on_gpu) read_threads(stop["thread-id"].text);
  Halt halt{.thread = threads_.contains(number) ? threads_[number] : process_};
  if (reason == "breakpoint-hit") {
    halt.kind = Halt::Kind::breakpoint;
    if (thread_count_ > 1 && !is_on_gpu) moved_.insert(halt.thread);
  } else if (reason == "vfork") {
    halt.is_vfork = true;
  } else if (reason == "end-stepping-range") {
    halt.kind = Halt::Kind::stepped;
  } else if (reason.ends_with("watchpoint-trigger")) {
    halt.kind = Halt::Kind::watchpoint;
    for (const char* key : {"wpt", "hw-rwpt", "hw-awpt"})
      halt.number += stop[key]["number"].number();
    halt.old_value = stop["value"]["old"].text;
    halt.new_value = stop["value"]["new"].text + stop["value"]["value"].text;
  } else if (reason.starts_with("syscall-")) {
    halt.kind = Halt::Kind::system_call;
    halt.number = stop["syscall-number"].number();
    const std::string& name = stop["syscall-name"].text;
    (reason == "syscall-entry" ? halt.old_value : halt.new_value) =
        name.empty() ? system_call_name(halt.number) : name;
  } else if (reason == "signal-received") {
    halt.number = signal_number(stop["signal-name"].text).value_or(0);
    halt.kind = halt.number == SIGTRAP                       ? Halt::Kind::trap
                : halt.number == SIGSTOP || halt.number == 0 ? Halt::Kind::interrupted
                                                             : Halt::Kind::signal;
  }
  return halt;
}

void GdbBackend::read_threads(const std::string& which) {
  const Answer answer = client_.run("-thread-info " + which);
  for (const MiValue& thread : answer.fields["threads"].items) {
    // rocgdb lists a GPU's waves too.
    if (const ThreadId id = thread_in(thread["target-id"].text))
      threads_[thread["id"].number()] = id;
  }
}

std::string GdbBackend::thread_option(ThreadId thread) {
  const auto find = [&] {
    return std::ranges::find_if(threads_, [&](const auto& each) { return each.second == thread; });
  };
  if (find() == threads_.end()) read_threads({});
  if (find() == threads_.end()) {
    throw Error(status_ == Status::ended ? ErrorCode::program_gone : ErrorCode::usage,
                fmt::format("there is no thread {}", thread));
  }
  return fmt::format("--thread {}", find()->first);
}

const ThreadRegisters& GdbBackend::registers(ThreadId thread) {
  if (const auto known = registers_.find(thread); known != registers_.end()) return known->second;
  const Answer answer = client_.run(fmt::format("-data-list-register-values {} --frame 0 x{}",
                                                thread_option(thread), register_numbers_));
  const std::vector<MiValue>& values = answer.fields["register-values"].items;
  if (values.size() != arch::register_count + special_registers.size()) {
    throw Error(ErrorCode::program_gone, fmt::format("thread {} has ended", thread));
  }
  const auto value = [&](std::size_t i) { return parse_hex(values[i]["value"].text).value_or(0); };
  ThreadRegisters& registers = registers_[thread];
  for (std::size_t which = 0; which < arch::register_count; ++which) {
    registers.general.set(which, value(which));
  }
  registers.thread_pointer = value(arch::register_count);
  registers.system_call = static_cast<std::int64_t>(value(arch::register_count + 1));
  return registers;
}

std::pair<int, Address> GdbBackend::signal_details(ThreadId thread) {
  const auto read = [&](std::string_view member) {
    const Answer answer =
        client_.run(fmt::format("-data-evaluate-expression {} --frame 0 (long)$_siginfo.{}",
                                thread_option(thread), member));
    return parse_integer(answer.fields["value"].text).value_or(0);
  };
  return {static_cast<int>(read("si_code")), read("_sifields._sigfault.si_addr")};
}

void GdbBackend::set_pc(ThreadId thread, Address pc) {
  client_
      .run(fmt::format("-data-evaluate-expression {} --frame 0 --language c ${}={:#x}",
                       thread_option(thread), pc_name, pc))
      .checked();
  if (registers_.contains(thread)) registers_[thread].general.set(arch::pc_register, pc);
  moved_.insert(thread);
}

void GdbBackend::jump(ThreadId thread, Address pc, Address sp, std::int64_t system_call) {
  ThreadRegisters wanted = registers(thread);
  wanted.general.set(arch::sp_register, sp);
  wanted.general.set(arch::pc_register, pc);
  wanted.system_call = system_call;
  moved_.insert(thread);
  set_registers(thread, wanted);
}

void GdbBackend::set_registers(ThreadId thread, const ThreadRegisters& wanted) {
  // A command each: within one, gdb may take another frame for the innermost once it has changed.
  const std::string set =
      fmt::format("-data-evaluate-expression {} --frame 0 --language c ", thread_option(thread));
  const ThreadRegisters now = registers(thread);
  std::vector<std::string> commands;
  for (std::size_t which = 0; which < arch::register_count; ++which) {
    const std::uint64_t value = wanted.general.values.at(which);
    if (value != now.general.values.at(which))
      commands.push_back(set + fmt::format("${}={:#x}", arch::register_names.at(which), value));
  }
  commands.push_back(set + fmt::format("${}={}", arch::system_call_name, wanted.system_call));
  registers_.erase(thread);
  const guard::Guard::Change change(guard_, {thread, wanted});
  for (const Answer& answer : client_.run_all(commands)) answer.checked();
}

void GdbBackend::add_breakpoint(Address address) {
  if (!breakpoints_.contains(address)) {
    const Answer answer = client_.run(fmt::format("-break-insert *{:#x}", address));
    breakpoints_[address].number = answer.checked().fields["bkpt"]["number"].number();
  }
  ++breakpoints_[address].users;
}

void GdbBackend::remove_breakpoint(Address address) {
  const auto planted = breakpoints_.find(address);
  if (planted == breakpoints_.end() || --planted->second.users > 0) return;
  client_.run(fmt::format("-break-delete {}", planted->second.number));
  breakpoints_.erase(planted);
}

char GdbBackend::byte_under_breakpoint(Address address) {
  const Answer answer = client_.run(fmt::format("-data-read-memory-bytes {:#x} 1", address));
  const MiValue& part = answer.checked().fields["memory"].items.at(0);
  return static_cast<char>(parse_hex(part["contents"].text).value_or(0));
}

std::string GdbBackend::check_condition(Address address, const std::string& condition) {
  const Answer answer =
      client_.run(fmt::format("-break-insert -d -c {} *{:#x}", mi_quote(condition), address));
  if (!answer.error.empty()) return answer.error;
  // Where gdb 13 refuses the breakpoint, cuda-gdb only warns; but it refuses the condition alone.
  const int number = answer.fields["bkpt"]["number"].number();
  return client_
      .run_all({fmt::format("-break-condition {} {}", number, mi_quote(condition)),
                fmt::format("-break-delete {}", number)})
      .front()
      .error;
}

std::optional<int> GdbBackend::watch_word(Address address) {
  new_watchpoint_.reset();
  const Answer answer =
      client_.run(console_command(fmt::format("awatch *(long*){:#x}", address), "--language c"));
  const std::optional<int> number = take_new_watchpoint();
  if (answer.error.empty()) return number;
  // rocgdb can't watch for reads once the GPU is in use. Left there, this would fail every resume.
  if (number) remove_watchpoint(*number);
  return std::nullopt;
}

std::optional<int> GdbBackend::take_new_watchpoint() {
  const std::optional<MiValue> made = std::exchange(new_watchpoint_, std::nullopt);
  if (!made) return std::nullopt;
  const int number = (*made)["number"].number();
  // Without a debug register, gdb would single-step the whole program.
  if ((*made)["type"].text != "watchpoint") return number;
  remove_watchpoint(number);
  return std::nullopt;
}

void GdbBackend::enable_watchpoint(int number, bool enabled) {
  client_.run(fmt::format("-break-{} {}", enabled ? "enable" : "disable", number));
}

void GdbBackend::remove_watchpoint(int number) {
  client_.run(fmt::format("-break-delete {}", number));
}

std::unique_ptr<NativeFrame> GdbBackend::frame(FramePlace place, Memory& memory,
                                               const Modules& /*modules*/) {
  load_printers();
  return std::make_unique<GdbFrame>(*this, memory, std::move(place));
}

std::string GdbBackend::new_object_name() {
  return fmt::format("v{}", ++objects_made_);
}

void GdbBackend::release_values() {
  while (objects_deleted_ < objects_made_)
    client_.send(fmt::format("-var-delete v{}", ++objects_deleted_));
}

std::string GdbBackend::run_command(const std::string& command) {
  return client_.run(console_command(command)).checked().console;
}

}  // namespace sonde::gdb
