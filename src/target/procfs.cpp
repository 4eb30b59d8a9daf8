#include "target/procfs.h"

#include <dirent.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/files.h"
#include "base/text.h"

namespace sonde::procfs {
namespace {

std::string read_entry(ProcessId process, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", process, name)).value_or("");
}

ProcessId process_field(ProcessId process, std::string_view name) {
  return static_cast<ProcessId>(parse_integer(status_field(process, name)).value_or(0));
}

}  // namespace

std::string status_field(ProcessId process, std::string_view name) {
  const std::string status = read_entry(process, "status");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(name)) return std::string(trim(line.substr(name.size())));
  }
  return {};
}

std::vector<ProcessId> every_process() {
  std::vector<ProcessId> ids;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc"), closedir);
  if (!folder) return ids;
  while (const dirent* entry = readdir(folder.get())) {  // NOLINT(concurrency-mt-unsafe)
    if (const auto id = parse_integer(entry->d_name)) ids.push_back(static_cast<ProcessId>(*id));
  }
  return ids;
}

std::vector<ThreadId> threads(ProcessId process) {
  std::vector<ThreadId> ids;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", process), failure);
       !failure && entry != std::filesystem::directory_iterator(); entry.increment(failure)) {
    if (const auto id = parse_integer(entry->path().filename().string())) {
      ids.push_back(static_cast<ThreadId>(*id));
    }
  }
  return ids;
}

std::string thread_name(ProcessId process, ThreadId thread) {
  return std::string(trim(read_entry(process, fmt::format("task/{}/comm", thread))));
}

ThreadId inner_id(ThreadId thread) {
  const std::string ids = status_field(thread, "NSpid:");
  return static_cast<ThreadId>(parse_integer(ids.substr(ids.rfind('\t') + 1)).value_or(thread));
}

std::uint64_t times_asleep(ThreadId thread) {
  return parse_integer(status_field(thread, "voluntary_ctxt_switches:")).value_or(0);
}

ProcessId parent(ProcessId process) {
  return process_field(process, "PPid:");
}

ProcessId tracer(ProcessId process) {
  return process_field(process, "TracerPid:");
}

bool has_ended(ProcessId process) {
  const std::string state = status_field(process, "State:");
  // A tracer can keep dead threads listed, and a main thread can end before the others.
  const auto is_dead = [](ThreadId thread) {
    const std::string own = status_field(thread, "State:");
    return own.empty() || own.starts_with('Z');
  };
  return state.empty() ||
         (state.starts_with('Z') && std::ranges::all_of(threads(process), is_dead));
}

bool has_signal(ProcessId process, std::string_view set, int signal) {
  const std::uint64_t bits = parse_hex(status_field(process, set)).value_or(0);
  return ((bits >> static_cast<unsigned>(signal - 1)) & 1U) != 0;
}

bool catches(ProcessId process, int signal) {
  return has_signal(process, "SigCgt:", signal);
}

std::string command_line(ProcessId process) {
  std::string words = read_entry(process, "cmdline");
  std::ranges::replace(words, '\0', ' ');
  return std::string(trim(words));
}

std::string environment(ProcessId process) {
  return read_entry(process, "environ");
}

std::string working_folder(ProcessId process) {
  return real_path(fmt::format("/proc/{}/cwd", process));
}

std::string executable(ProcessId process) {
  return real_path(fmt::format("/proc/{}/exe", process));
}

std::optional<SystemCall> system_call(ProcessId process, ThreadId thread) {
  const std::string text = read_entry(process, fmt::format("task/{}/syscall", thread));
  const std::vector<std::string_view> fields = split(text, ' ');
  const std::optional<std::int64_t> number = parse_integer(fields[0]);
  if (!number || *number < 0 || fields.size() < 2) return std::nullopt;
  return SystemCall{*number};
}

std::chrono::nanoseconds cpu_time(ProcessId process, ThreadId thread) {
  const std::string folder = fmt::format("/proc/{}/task/{}/", process, thread);
  if (const auto exact = read_file(folder + "schedstat"))
    return std::chrono::nanoseconds(parse_integer(split(*exact, ' ')[0]).value_or(0));
  constexpr std::size_t user_ticks = 12;
  const std::string stat = read_file(folder + "stat").value_or(")");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return std::chrono::milliseconds(10) *
         (fields.size() > user_ticks ? parse_integer(fields[user_ticks]).value_or(0) : 0);
}

}  // namespace sonde::procfs
