#include "breakpoints/system_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/child.h"
#include "base/text.h"
#include "target/procfs.h"

namespace sonde {
namespace {

bool names_call(const Location& location, const Halt& halt) {
  const std::vector<std::string_view> names = split(location.name, ' ');
  return location.name.empty() || std::ranges::count(names, halt.old_value + halt.new_value) > 0 ||
         std::ranges::count(names, std::to_string(halt.number)) > 0;
}

std::string describe_call(const Halt& halt, const ThreadRegisters& registers) {
  constexpr std::int64_t highest_errno = 4095;
  if (!halt.old_value.empty()) {
    return fmt::format("system call {}({:#x}, {:#x}, {:#x}, ...)", halt.old_value,
                       registers.system_call_argument(0), registers.system_call_argument(1),
                       registers.system_call_argument(2));
  }
  const std::int64_t error = registers.system_call_error();
  if (registers.restarts_system_call())
    return fmt::format("system call {} was interrupted", halt.new_value);
  if (error > 0 && error <= highest_errno)
    return fmt::format("system call {} failed: {}", halt.new_value,
                       std::strerror(static_cast<int>(error)));
  return fmt::format("system call {} returned {}", halt.new_value, -error);
}

}  // namespace

bool is_in_agent(Inferior& inferior, ThreadId thread) {
  const Stack& stack = inferior.stack({inferior.id, thread});
  const StackFrame* python = stack.first_python();
  if (python != nullptr && python->shown.file == "<sonde>") return true;
  // The agent also stands between the program and some of libc's functions, and starts threads.
  const std::size_t end = python != nullptr ? python->machine : stack.machine.size();
  for (std::size_t i = 0; i < end; ++i) {
    const std::string_view owner =
        stack.machine[i].module ? UserCode::glue_of(*stack.machine[i].module) : "";
    if (owner != "Sonde" && owner != "libc" && owner != "CPython") return false;
    if (owner != "Sonde") continue;
    const std::string_view function = symbol_of(stack.machine[i]);
    // The agent's frame evaluator calls the program's own Python.
    if (contains(function, "evaluate_") && contains(function, "InterpreterFrame")) continue;
    if (function.empty() || function.starts_with("_Z") || function.starts_with("sonde_"))
      return !contains(function, "exec") && !contains(function, "spawn");
  }
  return false;
}

SystemCatches SystemEvents::wanted() const {
  SystemCatches catches;
  for (const Breakpoint& each : table_.listed()) {
    const Location& location = each.request.location;
    if (!each.request.enabled || !location.is_system_event() ||
        !location.holds_in(inferior_.rank_mark.rank))
      continue;
    if (location.kind != Location::Kind::system_call) {
      (location.kind == Location::Kind::signal ? catches.stopping_signals
                                               : catches.withheld_signals)
          .insert(signal_number(location.name).value_or(0));
    } else if (location.name.empty()) {
      catches.system_calls.emplace();
    } else {
      for (const std::string_view name : split(location.name, ' '))
        catches.system_calls.emplace(name);
    }
  }
  return catches;
}

bool SystemEvents::is_behind() const {
  return wanted() != (inferior_.backend ? inferior_.backend->system_catches() : SystemCatches{});
}

void SystemEvents::plant() {
  if (!is_behind()) return;
  inferior_.backend->set_system_catches(wanted());
  const std::set<std::string> known = inferior_.backend->system_catches().system_calls;
  std::vector<BreakpointId> refused;
  for (const Breakpoint& each : table_.listed()) {
    const Location& location = each.request.location;
    if (!each.request.enabled || location.kind != Location::Kind::system_call ||
        !location.holds_in(inferior_.rank_mark.rank))
      continue;
    const std::vector<std::string_view> names = split(location.name, ' ');
    const auto unknown = std::ranges::find_if(
        names, [&](std::string_view name) { return !known.contains(std::string(name)); });
    if (unknown == names.end()) continue;
    notifier_.error(
        fmt::format("gdb knows no system call {}, so breakpoint {} is deleted. Give the kernel's "
                    "name for it, such as openat, or its number.",
                    *unknown, each.id));
    refused.push_back(each.id);
  }
  for (const BreakpointId id : refused) table_.retire(id);
  inferior_.backend->set_system_catches(wanted());
}

bool SystemEvents::explains(const Halt& halt) const {
  return inferior_.backend->system_catches().stopping_signals.contains(halt.number);
}

std::optional<StopInfo> SystemEvents::examine(const Halt& halt) {
  const bool is_signal = halt.kind == Halt::Kind::signal;
  if (!is_signal && is_in_agent(inferior_, halt.thread)) return std::nullopt;
  // Once it has reported a crash, the agent removes its handler and raises the signal again.
  if (is_signal && is_crash_signal(halt.number) && inferior_.agent &&
      !procfs::catches(inferior_.id, halt.number) &&
      !procfs::has_signal(inferior_.id, "SigIgn:", halt.number))
    return std::nullopt;
  StopInfo info{.stop = {StopReason::breakpoint,
                         {inferior_.thread_ref(halt.thread)},
                         is_signal ? signal_name(halt.number) + " has arrived"
                                   : describe_call(halt, inferior_.registers(halt.thread))},
                .is_system_event = true};
  const BreakpointHit hit{[](const std::string& /*condition*/) { return true; },
                          [](const std::string& message) { return message; }};
  for (const Breakpoint& each : table_.all()) {
    const Location& location = each.request.location;
    const bool is_meant =
        is_signal
            ? location.kind == Location::Kind::signal && signal_number(location.name) == halt.number
            : location.kind == Location::Kind::system_call && names_call(location, halt);
    if (is_meant && policy_.stops(each.id, hit)) info.stop.breakpoints.push_back(each.id);
  }
  return info.stop.breakpoints.empty() ? std::nullopt : std::optional(info);
}

}  // namespace sonde
