// Going back in a launch on the CPU device, and forwards again through what was recorded.
#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "inferior/stop_info.h"
#include "runtime/cpu/replay_abi.h"

namespace sonde {

struct ProgramImage;

class TimeTravel {
 public:
  using Move = std::function<StopInfo()>;
  // Where the recording has run out, the process goes on live: with this step, if any.
  struct Live {
    std::optional<StepRequest> step;
  };

  explicit TimeTravel(ProgramImage& image) : image_(image) {}

  // Throws, and changes nothing, if there is no way back. The move needs a halted process.
  Move prepare_to_go_back(const StopInfo& stop, const ReverseRequest& request);

  // Whether a resume, or this step, must follow the recording.
  [[nodiscard]] bool must_replay(const std::optional<StepRequest>& step);
  std::function<std::variant<StopInfo, Live>()> prepare_to_replay(
      const StopInfo& stop, const std::optional<StepRequest>& step);

  // Whether the thread is back where it was when it re-entered a launch. That is no new hit of a
  // breakpoint there.
  bool takes_return_to_host(ThreadId thread, Address pc);

 private:
  // A check's report that the launch was left at. A replay makes no reports.
  struct Report {
    std::uint64_t launch = 0;
    sonde_cpu::abi::Position position{};
    StopInfo info;
  };

  Move prepare_to_find_access(const StopInfo& stop, const ReverseRequest& request);

  ProgramImage& image_;
  std::optional<std::pair<ThreadId, Address>> host_place_;
  std::optional<Report> report_;
  bool is_at_report_ = false;  // a replay has come to it, so nothing is left to replay
};

}  // namespace sonde
