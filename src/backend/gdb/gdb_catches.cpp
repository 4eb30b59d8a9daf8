// Halts that belong to no line of code: signals, system calls and plain memory.
#include <fmt/format.h>

#include <csignal>

#include "backend/gdb/gdb_backend.h"
#include "base/child.h"
#include "target/system_calls.h"

namespace sonde::gdb {

std::optional<int> GdbBackend::watch_number(Address address, const std::string& type,
                                            WatchAccess access) {
  const char* command = access == WatchAccess::write  ? "watch"
                        : access == WatchAccess::read ? "rwatch"
                                                      : "awatch";
  new_watchpoint_.reset();
  const Answer answer = client_.run(
      console_command(fmt::format("{} *({}*){:#x}", command, type, address), "--language c"));
  const std::optional<int> number = take_new_watchpoint();
  if (answer.error.empty()) return number;
  if (number) remove_watchpoint(*number);
  return std::nullopt;
}

// A halt would abandon a call that gdb is making.
std::string GdbBackend::signal_handling(int signal, bool sonde_needs_halt) const {
  const bool halts = sonde_needs_halt || (!calling_ && catches_.stopping_signals.contains(signal));
  // gdb calls SIGPOLL by its other name.
  return console_command(
      fmt::format("handle {} {} {}", signal == SIGIO ? "SIGIO" : signal_name(signal),
                  halts ? "stop" : "nostop noprint",
                  catches_.withheld_signals.contains(signal) ? "nopass" : "pass"));
}

void GdbBackend::set_system_catches(const SystemCatches& wanted) {
  if (wanted == catches_) return;
  std::set<int> signals;
  for (const SystemCatches& each : {catches_, wanted}) {
    signals.insert(each.stopping_signals.begin(), each.stopping_signals.end());
    signals.insert(each.withheld_signals.begin(), each.withheld_signals.end());
  }
  catches_ = wanted;
  for (const int signal : signals) {
    const bool is_job_control = signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
    client_.run(
        signal_handling(signal, is_job_control || (stop_on_crashes_ && is_crash_signal(signal))));
  }
  visible_events_.clear();
  std::erase_if(system_call_catchpoints_, [&](const auto& each) {
    if (wanted.system_calls.contains(each.first)) return false;
    remove_watchpoint(each.second);
    return true;
  });
  for (const std::string& name : wanted.system_calls) {
    if (system_call_catchpoints_.contains(name)) continue;
    new_watchpoint_.reset();
    // A gdb that was built without expat, as conda-forge's is, knows no names.
    const std::optional<std::int64_t> call = system_call_number(name);
    client_.run(console_command("catch syscall " + (call ? std::to_string(*call) : name)));
    if (const std::optional<int> number = take_new_watchpoint()) {
      system_call_catchpoints_[name] = *number;
    } else {
      catches_.system_calls.erase(name);
    }
  }
}

}  // namespace sonde::gdb
