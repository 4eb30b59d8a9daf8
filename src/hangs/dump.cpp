#include "hangs/dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "hangs/diagnosis.h"
#include "hangs/progress.h"
#include "hangs/snapshot.h"
#include "hangs/thread_names.h"
#include "inferior/open_core.h"
#include "target/names.h"
#include "target/permission.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Address page_size = 4096;
constexpr Address deepest_stack = Address{16} << 20U;
// Each takes some milliseconds.
constexpr std::size_t most_threads_sampled = 2;

// Reads all that may change once the process runs on; its memory keeps the pages.
void copy_what_changes(Inferior& inferior, const DumpOptions& options) {
  std::array<char, page_size> page{};
  for (const ThreadId thread : inferior.threads()) {
    const ThreadRegisters& registers = inferior.registers(thread);
    const Address sp = registers.general.sp();
    // A thread's stack ends at its own record, and the first thread's at the end of a mapping.
    const Address pthread = registers.thread_pointer;
    const Address end = pthread > sp ? std::min(pthread, sp + deepest_stack) : sp + deepest_stack;
    for (Address at = sp; at < end && inferior.memory.read_some(at, page.data(), page_size) > 0;)
      at += page_size;
    inferior.memory.read_some(registers.system_call_argument(0), page.data(),
                              sizeof(pthread_mutex_t));
    if (inferior.thread_ref(thread).kernel) inferior.stack({inferior.id, thread});
  }
  const cpython::Interpreter* python = inferior.python();
  if (python == nullptr) return;
  python_thread_names(inferior, inferior.threads());  // for the pages that it reads
  for (const cpython::PythonThread& thread : python->threads()) {
    const cpython::PythonStack stack = python->stack(thread);
    // It may be entering the interpreter, and then its frames are found through the native ones.
    const bool may_be_entering =
        thread.holds_gil && (stack.broken || stack.may_lack_link || stack.frames.empty());
    for (const ThreadId id : inferior.threads()) {
      if (may_be_entering && inferior.registers(id).thread_pointer == thread.pthread)
        inferior.stack({inferior.id, id});
    }
    for (const cpython::PythonFrame& frame : stack.frames) {
      if (options.locals) static_cast<void>(python->locals(frame));
    }
  }
}

std::string activity_of(const Wait& wait, const Stack& stack) {
  if (wait.kind != Wait::Kind::running) return "waits for " + wait.what;
  const MachineFrame& innermost = stack.machine.front();
  if (innermost.registers.known == 0) return "running, and could not be stopped";
  const std::string_view symbol = symbol_of(innermost);
  const bool adds = !symbol.empty() && stack.frames.front().shown.hidden() &&
                    stack.frames.front().shown.glue != "CPython";
  return adds ? "running in " + function_name(symbol) : "running";
}

Dump describe(Inferior& inferior, const Waits& waits, const DumpOptions& options) {
  Dump dump{.process = inferior.id};
  if (inferior.python() != nullptr) dump.python = inferior.python()->version();
  std::map<ThreadId, std::string> names = python_thread_names(inferior, inferior.threads());
  for (const ThreadId id : inferior.threads()) {
    const Stack& stack = inferior.stack({inferior.id, id});
    const Wait& wait = waits.at(id);
    DumpedThread thread{.id = id,
                        .python_name = names[id],
                        .gil = wait.holds_gil                 ? GilState::holds
                               : wait.kind == Wait::Kind::gil ? GilState::waits
                                                              : GilState::none,
                        .activity = activity_of(wait, stack),
                        .place = place_of_thread(inferior, id)};
    for (const StackFrame& frame : stack.frames) {
      thread.frames.push_back(frame.shown);
      std::vector<Variable>& locals = thread.locals.emplace_back();
      if (!options.locals || !frame.python) continue;
      for (const auto& [name, value] : inferior.python()->locals(*frame.python))
        locals.push_back({name, {value.text, value.type}});
    }
    dump.threads.push_back(std::move(thread));
  }
  if (dump.python.empty())
    dump.warnings.emplace_back("No Python interpreter was found in it, so all frames are native.");
  return dump;
}

}  // namespace

Dump dump_process(ProcessId process, const DumpOptions& options) {
  process = check_reachable(process);
  UserCode user_code;
  auto owned = std::make_unique<CopiedMemory>(process);
  CopiedMemory& memory = *owned;
  Inferior inferior(process, user_code, std::move(owned), Modules(process, memory),
                    procfs::working_folder(process));
  inferior.names_glue = options.names_hidden_frames;
  inferior.python();  // finding it is slow, and needs no pause

  const bool is_suspended = procfs::status_field(process, "State:").starts_with('T');
  std::string warning;
  const Clock::time_point start = Clock::now();
  // If a thread that was left asleep wakes meanwhile, its stack may be torn.
  for (const auto sleepers :
       {Freeze::Sleepers::leave, Freeze::Sleepers::leave, Freeze::Sleepers::stop}) {
    const Freeze freeze(process, std::nullopt, sleepers);
    if (freeze.refusal() != 0 && !freeze.holds_any() && !procfs::has_ended(process)) {
      std::string advice = options.advice_if_not_paused;
      if (advice.empty()) {
        advice = fmt::format(
            "Sonde {}",
            explain_refusal(trace_facts(process), std::strerror(freeze.refusal())).what());
      }
      warning = "It could not be paused, so native stacks may end early. " + advice;
    }
    memory.keep_pages(true);
    inferior.forget_stop();
    take_registers(inferior, freeze.threads());
    copy_what_changes(inferior, options);
    if (freeze.sleepers_lay_still()) break;
  }
  const Clock::duration paused = Clock::now() - start;
  if (inferior.threads().empty() || inferior.modules().all().empty()) {
    throw Error(ErrorCode::usage, fmt::format("process {} ended before it could be read", process),
                "To catch its end, start it with `sonde run`.");
  }

  const Waits waits = waits_of(inferior, inferior.threads());
  Dump dump = describe(inferior, waits, options);
  dump.command = procfs::command_line(process);
  dump.paused = std::chrono::duration_cast<std::chrono::microseconds>(paused);
  if (!warning.empty()) dump.warnings.push_back(warning);
  for (DumpedThread& thread : dump.threads) thread.name = procfs::thread_name(process, thread.id);
  if (is_suspended) {
    dump.warnings.push_back(fmt::format(
        "A signal has suspended it, as Ctrl-Z does. `kill -CONT {}` lets it go on.", process));
  }

  // A runtime's idle workers spin too, so only a thread that is in the user's code counts.
  std::vector<ThreadId> spinning;
  for (const auto& [thread, wait] : waits) {
    const Stack& stack = inferior.stack({process, thread});
    if (options.spinning) {
      // Under another tracer, a running thread has no native frames to judge by.
      const bool is_users = stack.machine.front().registers.known == 0
                                ? thread == process || inferior.python_thread(thread)
                                : stack.frames[stack.first_shown()].is_users;
      if (is_users && std::ranges::count(*options.spinning, thread) > 0) spinning.push_back(thread);
    } else if (!is_suspended && wait.kind == Wait::Kind::running &&
               spinning.size() < most_threads_sampled &&
               stack.frames[stack.first_shown()].is_users &&
               stack.frames.front().shown.glue != "PyTorch") {
      spinning.push_back(thread);
    }
  }
  memory.keep_pages(false);
  std::erase_if(spinning, [&](ThreadId thread) {
    return !options.spinning && !is_spinning(inferior, thread, [&](ThreadId each) {
      return sample_untraced(process, each);
    });
  });
  dump.diagnoses = diagnose(inferior, waits, spinning, options.stuck);
  return dump;
}

Dump dump_core(const CoreRequest& request, const DumpOptions& options) {
  UserCode user_code;
  const OpenCore core(request, user_code);
  Inferior& inferior = *core.inferior;
  inferior.names_glue = options.names_hidden_frames;
  Waits waits = waits_of(inferior, inferior.threads());
  const ThreadId crashed = core.file->first_thread;
  if (core.crash) waits[crashed] = {.holds_gil = waits[crashed].holds_gil};
  Dump dump = describe(inferior, waits, options);
  dump.command = core.file->command;
  dump.warnings.insert(dump.warnings.begin(), core.file->warnings.begin(),
                       core.file->warnings.end());
  for (DumpedThread& thread : dump.threads) {
    if (thread.id == dump.process) thread.name = core.file->name;
    if (core.crash && thread.id == crashed) thread.activity = "crashed";
  }
  dump.diagnoses = diagnose(inferior, waits);
  if (core.crash) dump.diagnoses.insert(dump.diagnoses.begin(), {"crash", *core.crash, crashed});
  return dump;
}

}  // namespace sonde
