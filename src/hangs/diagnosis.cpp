#include "hangs/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "hangs/thread_names.h"

namespace sonde {
namespace {

using WaitKind = Wait::Kind;

std::string place_of(const Frame& frame) {
  if (frame.line == 0) return fmt::format("{} in {}", frame.function, base_name(frame.library));
  return fmt::format("{}:{} in {}", base_name(frame.file), frame.line, frame.function);
}

class Doctor {
 public:
  Doctor(Inferior& inferior, const Waits& waits) : inferior_(inferior), waits_(waits) {}

  std::vector<Diagnosis> run(const std::vector<ThreadId>& spinning,
                             const std::vector<ThreadId>& stuck) {
    find_cycles();
    find_crossed_python_locks(stuck);
    find_exit();
    if (found_.empty()) find_standstill();
    for (const ThreadId thread : spinning) {
      add("busy-loop", thread,
          fmt::format("A busy loop: thread {} goes round{}, and its variables don't change.",
                      thread, place_of_thread(inferior_, thread)));
    }
    find_plain_waits();
    return found_;
  }

 private:
  void add(std::string kind, ThreadId thread, std::string message) {
    found_.push_back({std::move(kind), std::move(message), thread});
    explained_.insert(thread);
  }

  // Read on first use, since most pauses and dumps find no wait to describe.
  const std::map<ThreadId, std::string>& names() {
    if (!names_) {
      std::vector<ThreadId> threads;
      for (const auto& [thread, wait] : waits_) threads.push_back(thread);
      names_ = python_thread_names(inferior_, threads);
    }
    return *names_;
  }

  // "thread 41 (loader) waits for input at main.py:3 in main"
  std::string describe_wait(ThreadId thread) {
    const Wait& wait = waits_.at(thread);
    const bool is_named = thread != inferior_.id && names().contains(thread);
    std::string text =
        fmt::format("thread {} {}{}", thread, is_named ? "(" + names().at(thread) + ") " : "",
                    wait.holds_gil ? "holds the GIL and " : "");
    text += wait.kind == WaitKind::running ? "is running" : "waits for " + wait.what;
    if (wait.orphaned) text += ", which a thread that has ended still holds,";
    if (wait.owner == thread) text += ", which it holds itself,";
    if (wait.owner != 0 && wait.owner != thread && wait.kind != WaitKind::join)
      text += fmt::format(", which thread {} holds,", wait.owner);
    text += place_of_thread(inferior_, thread);
    if (text.ends_with(',')) text.pop_back();
    return text;
  }

  std::string list(const std::vector<ThreadId>& threads) {
    std::vector<std::string> parts;
    for (const ThreadId thread : threads) {
      parts.push_back(describe_wait(thread));
      explained_.insert(thread);
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }

  // Each thread waits for at most one other, so a cycle is found by following them.
  void find_cycles() {
    for (const auto& [start, first] : waits_) {
      if (first.orphaned && first.endless)
        add("deadlock", start, "Deadlock: " + list({start}) + ".");
      std::vector<ThreadId> path;
      ThreadId at = start;
      while (waits_.contains(at) && waits_.at(at).endless && std::ranges::count(path, at) == 0) {
        path.push_back(at);
        at = waits_.at(at).owner;
      }
      if (at == start && !path.empty() && !explained_.contains(start)) add_cycle(path);
    }
  }

  void add_cycle(const std::vector<ThreadId>& threads) {
    add("deadlock", threads.front(), "Deadlock: " + list(threads) + ".");
    found_.back().is_cycle = true;
  }

  // The lock that the user's line names in `with NAME:` or `NAME.acquire()`, or 0.
  Address awaited_python_lock(ThreadId thread) {
    const std::vector<StackFrame>& frames = inferior_.stack({inferior_.id, thread}).frames;
    const auto frame = std::ranges::find_if(
        frames, [](const StackFrame& each) { return each.python.has_value(); });
    if (frame == frames.end() || !frame->is_users) return 0;
    const std::string source = read_file(frame->shown.file).value_or("");
    const std::vector<std::string_view> lines = split(source, '\n');
    const auto index = static_cast<std::size_t>(frame->shown.line - 1);
    std::string_view name = index < lines.size() ? trim(lines[index]) : "";
    if (name.starts_with("with ")) {
      name = name.substr(0, name.find(':'));
    } else if (contains(name, ".acquire(")) {
      name = name.substr(0, name.find(".acquire("));
    } else {
      return 0;
    }
    const auto lock = inferior_.python()->look_up(frame->python.value_or(cpython::PythonFrame{}),
                                                  name.substr(name.find_last_of(" ,") + 1));
    return lock && (lock->type == "lock" || lock->type == "RLock") ? lock->object : 0;
  }

  // Python's locks don't record their owners. But threads that have long waited for different
  // locks, while the main thread waits too, have almost surely taken each other's.
  void find_crossed_python_locks(const std::vector<ThreadId>& stuck) {
    if (std::ranges::count(stuck, inferior_.id) == 0) return;
    std::vector<ThreadId> threads;
    std::set<Address> locks;
    for (const ThreadId thread : stuck) {
      if (!waits_.contains(thread) || waits_.at(thread).kind != WaitKind::python_lock) continue;
      if (const Address lock = awaited_python_lock(thread)) {
        threads.push_back(thread);
        locks.insert(lock);
      }
    }
    if (locks.size() > 1) add_cycle(threads);
  }

  // Those that run Python and are not daemons have `Thread` objects that say so.
  std::vector<ThreadId> non_daemon_threads() {
    std::vector<ThreadId> threads;
    for (const auto& [thread, wait] : waits_) {
      for (const StackFrame& frame : inferior_.stack({inferior_.id, thread}).frames) {
        if (!frame.python || !frame.shown.function.ends_with("_bootstrap_inner")) continue;
        const auto daemon = inferior_.python()->look_up(*frame.python, "self._daemonic");
        if (!daemon || daemon->text == "False") threads.push_back(thread);
      }
    }
    return threads;
  }

  void find_exit() {
    for (const auto& [thread, wait] : waits_) {
      const Stack& stack = inferior_.stack({inferior_.id, thread});
      const auto is_in = [&](auto matches) {
        return std::ranges::any_of(stack.machine, [&](const MachineFrame& frame) {
          const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "";
          return (owner == "libc" || owner == "CPython") && matches(symbol_of(frame));
        });
      };
      const bool runs_python = std::ranges::any_of(
          stack.frames, [](const StackFrame& each) { return each.python.has_value(); });
      // A stripped interpreter has no name for the rarely run parts of Py_Finalize.
      const bool script_has_ended =
          runs_python && thread == inferior_.id &&
          std::ranges::none_of(
              stack.frames,
              [](const StackFrame& each) { return each.shown.function == "<module>"; }) &&
          is_in([](std::string_view name) { return name == "Py_RunMain"; });
      const char* start = "The program is exiting, but";
      if (python_frame_in(stack, "threading.py", "_shutdown") != nullptr) {
        add("exit", thread,
            fmt::format("{} waits for a non-daemon thread: {}.", start,
                        list(non_daemon_threads())));
      } else if (script_has_ended ||
                 is_in([](std::string_view name) { return contains(name, "Py_Finalize"); })) {
        add("exit", thread,
            fmt::format("{} {} has not returned: {}.", start,
                        runs_python ? "an atexit handler or a finalizer" : "a module's clean-up",
                        list({thread})));
      } else if (is_in([](std::string_view name) { return name == "exit"; })) {
        add("exit", thread,
            fmt::format("{} a static destructor or a C atexit handler has not returned: {}.", start,
                        list({thread})));
      }
    }
  }

  // Python's locks don't record who has them, so a cycle through them shows only in this way.
  void find_standstill() {
    std::vector<ThreadId> users;
    for (const auto& [thread, wait] : waits_) {
      if (!wait.endless) return;
      if (has_users_frame(thread)) users.push_back(thread);
    }
    if (users.size() > 1)
      add("deadlock", users.front(),
          "Deadlock: every thread waits for another: " + list(users) + ".");
  }

  // Idle workers wait too, so only the user's threads are worth a word.
  void find_plain_waits() {
    std::set<std::string> said;
    for (const auto& [thread, wait] : waits_) {
      const char* kind = wait.kind == WaitKind::python_lock ? "python-lock"
                         : wait.kind == WaitKind::kernel    ? "kernel"
                         : wait.kind == WaitKind::mutex || wait.kind == WaitKind::join ? "lock"
                                                                                       : nullptr;
      if (kind == nullptr || explained_.contains(thread) || !has_users_frame(thread) ||
          !said.insert(wait.what + place_of_thread(inferior_, thread)).second) {
        continue;
      }
      std::vector<ThreadId> threads{thread};
      if (waits_.contains(wait.owner)) threads.push_back(wait.owner);
      add(kind, thread, "T" + list(threads).substr(1) + ".");
    }
  }

  bool has_users_frame(ThreadId thread) {
    return thread == inferior_.id ||
           std::ranges::any_of(inferior_.stack({inferior_.id, thread}).frames,
                               &StackFrame::is_users);
  }

  Inferior& inferior_;
  const Waits& waits_;
  std::optional<std::map<ThreadId, std::string>> names_;
  std::vector<Diagnosis> found_;
  std::set<ThreadId> explained_;
};

}  // namespace

std::string place_of_thread(Inferior& inferior, ThreadId thread) {
  const Stack& stack = inferior.stack({inferior.id, thread});
  const auto users = std::ranges::find_if(stack.frames, &StackFrame::is_users);
  if (users == stack.frames.end()) {
    const Frame& shown = stack.frames[stack.first_shown()].shown;
    return shown.hidden() ? "" : " at " + place_of(shown);
  }
  const auto python = std::find_if(users, stack.frames.end(), [](const StackFrame& each) {
    return each.is_users && each.python;
  });
  const bool adds = python != users && python != stack.frames.end();
  return " at " + place_of(users->shown) + (adds ? " (from " + place_of(python->shown) + ")" : "");
}

std::vector<Diagnosis> diagnose(Inferior& inferior, const Waits& waits,
                                const std::vector<ThreadId>& spinning,
                                const std::vector<ThreadId>& stuck) {
  return Doctor(inferior, waits).run(spinning, stuck);
}

std::optional<Diagnosis> cause_of_hang(Inferior& inferior, const std::vector<ThreadId>& threads) {
  if (threads.size() == 1 && inferior.registers(threads[0]).system_call < 0) return std::nullopt;
  const std::vector<Diagnosis> found = diagnose(inferior, waits_of(inferior, threads));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace sonde
