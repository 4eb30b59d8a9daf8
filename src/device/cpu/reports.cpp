#include "device/cpu/reports.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>

namespace sonde {
namespace {

using sonde_cpu::abi::Answer;

// A warning about a value that went unused comes when its thread has finished.
std::vector<Frame> shown_frames(Inferior& inferior, const ThreadRef& thread,
                                const SourceLine& place) {
  using State = CpuRuntime::ThreadState;
  const auto state = thread.kernel ? inferior.cpu_runtime()->locate(*thread.kernel) : std::nullopt;
  const bool has_finished = state && !state->parked && state->state != State::running;
  std::vector<Frame> frames =
      inferior.stack(has_finished ? ThreadRef{inferior.id, state->launcher} : thread)
          .plain_frames();
  std::erase_if(frames, [&](const Frame& frame) {
    return frame.hidden() || (has_finished && frame.kind == FrameKind::device);
  });
  if (has_finished) {
    frames.insert(frames.begin(),
                  {FrameKind::device, state->thread.launch.kernel, place.file, place.line});
  }
  return frames;
}

// The runtime has a file's name as the compiler was given it. The debug information has it whole.
void complete_path(std::string& file, const std::vector<Frame>& frames) {
  if (file.empty() || file.starts_with('/')) return;
  std::string tail = std::filesystem::path(file).lexically_normal();
  while (tail.starts_with("../")) tail.erase(0, 3);
  const auto found = std::ranges::find_if(frames, [&](const Frame& frame) {
    return frame.file.starts_with('/') && frame.file.ends_with("/" + tail);
  });
  if (found != frames.end()) file = found->file;
}

// The whole text, or its end from after any separator.
bool matches_end(const std::string& pattern, const std::string& text, const char* separator) {
  return !text.empty() &&
         (fnmatch(pattern.c_str(), text.c_str(), 0) == 0 ||
          fnmatch(fmt::format("*{}{}", separator, pattern).c_str(), text.c_str(), 0) == 0);
}

bool names(const std::string& pattern, const SourceLine& place) {
  return matches_end(pattern, place.file, "/") ||
         matches_end(pattern, fmt::format("{}:{}", place.file, place.line), "/");
}

bool names_function(const std::string& pattern, const std::string& function) {
  return matches_end(pattern, function, "::") || matches_end(pattern, function, ".") ||
         matches_end(pattern, function.substr(0, function.find('<')), "::");
}

Answer judge(const std::vector<Suppression>& suppressions, const Warning& seen) {
  const CheckReport& report = seen.stop.report.value();
  const std::optional<KernelThread>& kernel = seen.stop.frame.thread.kernel;
  Answer answer = Answer::shown;
  for (const Suppression& each : suppressions) {
    if (each.kind != "*" && each.kind != report.kind) continue;
    const auto is_named = [&](const Frame& frame) {
      return names_function(each.pattern, frame.function) ||
             names(each.pattern, {frame.file, frame.line});
    };
    if (names(each.pattern, report.place) ||
        (kernel && names_function(each.pattern, kernel->launch.kernel)))
      return Answer::suppressed;
    if (names(each.pattern, report.other) || std::ranges::any_of(seen.frames, is_named))
      answer = Answer::suppressed_for_launch;
  }
  return answer;
}

}  // namespace

void Reports::start_run(std::vector<Suppression> suppressions) {
  suppressions_ = std::move(suppressions);
  has_failed_ = false;
}

std::optional<StopInfo> Reports::examine(Inferior& inferior, const ThreadRef& thread,
                                         Address address, const CpuRuntime::Event& event) {
  StopInfo info = kernel_fault({thread}, event.description);
  CheckReport& report = info.stop.report.emplace(event.report);
  std::vector<Frame> frames = shown_frames(inferior, thread, report.place);
  complete_path(report.place.file, frames);
  complete_path(report.other.file, frames);
  if (!frames.empty()) complete_path(frames.front().file, frames);
  const Warning seen = {info.stop, std::move(frames)};

  const Answer answer = event.is_fatal ? Answer::shown : judge(suppressions_, seen);
  inferior.cpu_runtime()->answer(address, answer);
  if (answer != Answer::shown) return std::nullopt;
  if (event.kind == CpuRuntime::EventKind::warning) {
    notifier_.tell([seen](Listener& listener) { listener.on_warning(seen); });
    return std::nullopt;
  }
  if (report.can_continue) {
    info.outlook = StopInfo::Outlook::goes_on;
    has_failed_ = true;
  }
  return info;
}

}  // namespace sonde
