#include "stack/marks.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/files.h"
#include "base/text.h"

namespace sonde {
namespace {

constexpr std::int64_t second = 1'000'000'000;

std::int64_t in_nanoseconds(timespec time) {
  return time.tv_sec * second + time.tv_nsec;
}

// 0 if there is no such file.
std::int64_t modified_at(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? in_nanoseconds(status.st_mtim) : 0;
}

// Rounded up. The kernel gives it in ticks since the machine started.
std::optional<std::int64_t> started_at(ProcessId process) {
  constexpr std::size_t start_after_name = 20;
  const std::string line = read_file(fmt::format("/proc/{}/stat", process)).value_or(")");
  const std::vector<std::string_view> fields =
      split(std::string_view(line).substr(line.rfind(')')), ' ');
  if (fields.size() <= start_after_name) return std::nullopt;
  timespec now{};
  timespec since_boot{};
  clock_gettime(CLOCK_REALTIME, &now);
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  const std::int64_t ticks = parse_integer(fields[start_after_name]).value_or(0) + 1;
  return in_nanoseconds(now) - in_nanoseconds(since_boot) + ticks * (second / sysconf(_SC_CLK_TCK));
}

std::string change_to(const StackFrame& frame, Module& module) {
  const std::string_view name = base_name(frame.shown.file);
  if (frame.python) {
    const std::optional<std::int64_t> start = started_at(module.process());
    if (!start || modified_at(frame.shown.file) <= *start) return {};
    return fmt::format("{} has changed since the program started, so its lines may not match",
                       name);
  }
  const std::int64_t built = module.file() != nullptr ? module.file()->built_at() : 0;
  // A copy of a folder may leave a source a moment newer than its library.
  const std::int64_t slack = module.is_replaced() ? 0 : second;
  if (built == 0 || modified_at(frame.shown.file) <= built + slack) return {};
  return fmt::format("{} has changed since this code was built, so its lines may not match", name);
}

}  // namespace

void mark_changed_files(Stack& stack) {
  std::set<std::string_view> seen;
  for (StackFrame& frame : stack.frames) {
    Module* module = stack.machine[frame.machine].module.get();
    if (module == nullptr || frame.shown.hidden() || !frame.shown.caveat.empty()) continue;
    if (frame.is_users && seen.insert(frame.shown.file).second) {
      frame.shown.caveat = change_to(frame, *module);
    } else if (!frame.python && frame.shown.line == 0 && seen.insert(module->path()).second &&
               module->is_lost()) {
      frame.shown.caveat = fmt::format(
          "{} was replaced or deleted after it was loaded, so at most its exported names are known",
          base_name(module->path()));
    }
  }
}

void end_at_greenlets_start(Stack& stack) {
  auto& frames = stack.frames;
  const auto outermost_python =
      std::find_if(frames.rbegin(), frames.rend(),
                   [](const StackFrame& each) { return each.python.has_value(); });
  const auto is_greenlets = [](const StackFrame& each) { return each.shown.glue == "greenlet"; };
  const auto start = std::find_if(outermost_python.base(), frames.end(), is_greenlets);
  // With no Python frame, only a name tells a greenlet's start from a call to switch().
  const auto end = std::find_if_not(start, frames.end(), is_greenlets);
  const bool is_named = std::any_of(start, end, [](const StackFrame& each) {
    return contains(each.shown.function, "initialstub");
  });
  if (start != frames.end() && (outermost_python != frames.rend() || is_named))
    frames.erase(end, frames.end());
}

}  // namespace sonde
