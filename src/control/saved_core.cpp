#include "control/saved_core.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "breakpoints/exceptions.h"
#include "target/core_writer.h"

namespace sonde {
namespace {

constexpr std::uint32_t stop_note_version = 1;
constexpr std::size_t fields_of_stop = 5;
constexpr std::size_t fields_of_frame = 5;

struct Failure {
  StopReason reason;
  std::string_view name;
};

// A signal and a hang are worked out from the core itself.
constexpr std::array failures = {Failure{StopReason::exception, "exception"},
                                 Failure{StopReason::fault, "fault"},
                                 Failure{StopReason::runtime_error, "runtime error"}};

std::string name_in_note(const KernelThread& thread) {
  return fmt::format("{} {} {}", thread.launch.id, fmt::join(thread.block, ","),
                     fmt::join(thread.thread, ","));
}

std::string note_for(const StopInfo& info) {
  const std::optional<KernelThread>& kernel = info.stop.frame.thread.kernel;
  const auto* failure = std::ranges::find(failures, info.stop.reason, &Failure::reason);
  std::vector<std::string> fields = {std::to_string(info.stop.frame.thread.thread),
                                     std::string(failure != failures.end() ? failure->name : ""),
                                     info.stop.description, std::to_string(info.exceptions.size()),
                                     kernel ? name_in_note(*kernel) : ""};
  for (const StopInfo::Exception& each : info.exceptions) fields.push_back(each.text);
  const auto add = [&](const std::vector<StackFrame>& frames, int exception) {
    for (const StackFrame& frame : frames) {
      fields.insert(fields.end(), {std::to_string(frame.python.value().address),
                                   frame.shown.function, frame.shown.file,
                                   std::to_string(frame.shown.line), std::to_string(exception)});
    }
  };
  add(info.unwound, -1);
  for (std::size_t i = 0; i < info.exceptions.size(); ++i)
    add(info.exceptions[i].frames, static_cast<int>(i));
  for (std::string& field : fields) std::erase(field, '\0');
  return fmt::format("{}", fmt::join(fields, std::string_view("\0", 1)));
}

}  // namespace

void save_core(Inferior& inferior, const StopInfo& stop, const std::string& path) {
  // Not through a frame: the core must have the threads' own registers.
  inferior.backend->run_command("generate-core-file " + path);
  CoreAdditions additions{.note_type = stop_note_version, .note = note_for(stop)};
  for (const ModulePtr& module : inferior.modules().all()) {
    if (is_kept_in_saved_cores(module->path())) additions.modules.push_back(module);
  }
  complete_core(path, inferior.memory, additions);
}

std::optional<StopInfo> saved_stop(const CoreFile& core, Inferior& inferior) {
  const auto note = core.sondes_notes.find(stop_note_version);
  if (note == core.sondes_notes.end()) return std::nullopt;
  const std::vector<std::string_view> fields = split(note->second, '\0');
  const auto number = [&](std::size_t at) { return parse_integer(fields[at]).value_or(0); };
  if (fields.size() < fields_of_stop || !core.threads.contains(static_cast<ThreadId>(number(0))))
    return std::nullopt;
  StopInfo info{.stop = {.frame = {inferior.thread_ref(static_cast<ThreadId>(number(0)))}}};
  for (const KernelThread& each : inferior.kernel_threads_on_host()) {
    if (name_in_note(each) == fields[4]) info.stop.frame.thread.kernel = each;
  }
  const auto* failure = std::ranges::find(failures, fields[1], &Failure::name);
  if (failure == failures.end()) return info;
  info.stop.reason = failure->reason;
  info.stop.description = fields[2];
  const std::size_t first_frame = fields_of_stop + std::min(static_cast<std::size_t>(number(3)),
                                                            fields.size() - fields_of_stop);
  agent::Request raise;
  for (std::size_t at = first_frame; at + fields_of_frame <= fields.size(); at += fields_of_frame) {
    raise.unwound.push_back({static_cast<Address>(number(at)), std::string(fields[at + 1]),
                             std::string(fields[at + 2]), static_cast<int>(number(at + 3)),
                             static_cast<int>(number(at + 4))});
  }
  info.unwound = unwound_frames(raise, inferior, -1);
  for (std::size_t at = fields_of_stop; at < first_frame; ++at) {
    info.exceptions.push_back(
        {std::string(fields[at]),
         unwound_frames(raise, inferior, static_cast<int>(at - fields_of_stop))});
  }
  return info;
}

}  // namespace sonde
