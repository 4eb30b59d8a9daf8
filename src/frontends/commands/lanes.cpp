#include "frontends/commands/lanes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"

namespace sonde::commands {
namespace {

Value value_in_lane(Session& session, const ThreadRef& from, const KernelThread& lane,
                    const Frame& selected, const std::string& expression) {
  try {
    const ThreadRef thread = session.focus(from, lane.block, lane.thread);
    const std::vector<Frame> frames = session.stack(thread);
    const auto same = std::ranges::find(frames, selected.function, &Frame::function);
    if (same == frames.end()) return {.text = "<not in " + selected.function + ">"};
    Value value = session.evaluate({thread, static_cast<std::size_t>(same - frames.begin())},
                                   expression, false);
    // It may not have given the variable a value yet.
    if (same->line != selected.line) value.text += fmt::format("  (at line {})", same->line);
    return value;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::program_gone || error.code() == ErrorCode::tracer_lost) throw;
    return {.text = "<" + error.cause() + ">"};
  }
}

}  // namespace

std::vector<std::string> states_in_block(Session& session, ProcessId process,
                                         const KernelThread& own) {
  const Coordinates& size = own.launch.block;
  // A GPU lists no thread that has finished.
  std::vector<std::string> states(threads_in(size), "finished");
  for (const RunningKernel& kernel : session.kernels(process)) {
    for (const KernelThreadRange& range : kernel.threads) {
      if (kernel.launch.id != own.launch.id || range.block != own.block) continue;
      const std::string place =
          range.line > 0 ? fmt::format(" at {}:{}", base_name(range.file), range.line) : "";
      const std::size_t end = std::min(number_in_block(range.last, size) + 1, states.size());
      for (std::size_t at = number_in_block(range.first, size); at < end; ++at) {
        states[at] = range.state + place;
      }
    }
  }
  return states;
}

std::vector<Lane> read_lanes(Session& session, const FrameRef& frame, const std::string& expression,
                             LaneOptions options) {
  const std::vector<Frame> frames = session.stack(frame.thread);
  if (!frame.thread.kernel || frame.index >= frames.size() ||
      frames[frame.index].kind != FrameKind::device) {
    throw Error(ErrorCode::wrong_state, "the selected frame is not a kernel's",
                "Stop in a kernel, or go `down` to one.");
  }
  session.evaluate(frame, expression, false);  // a mistake is reported once
  const KernelThread& own = *frame.thread.kernel;
  const Coordinates& size = own.launch.block;
  const std::size_t width = options.whole_block ? threads_in(size) : own.launch.warp_size;
  const std::size_t first = number_in_block(own.thread, size) / width * width;
  std::vector<std::string> states;
  if (!options.starts_threads) states = states_in_block(session, frame.thread.process, own);
  std::vector<Lane> lanes;
  for (std::size_t i = first; i < std::min(first + width, threads_in(size)); ++i) {
    const KernelThread lane{own.launch, own.block, thread_numbered(i, size)};
    const bool is_idle = !states.empty() && (states[i] == "not started" || states[i] == "finished");
    lanes.push_back({lane.thread, is_idle ? Value{.text = "<" + states[i] + ">"}
                                          : value_in_lane(session, frame.thread, lane,
                                                          frames[frame.index], expression)});
  }
  session.focus(frame.thread, own.block, own.thread);
  return lanes;
}

}  // namespace sonde::commands
