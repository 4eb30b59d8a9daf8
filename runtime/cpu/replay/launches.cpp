#include "replay/launches.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "api/status.h"
#include "check/arena.h"
#include "check/launch.h"
#include "check/modules.h"
#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/grid.h"
#include "engine/options.h"
#include "replay/travel.h"
#include "replay/writers.h"

extern "C" {
void sonde_cpu_rehearse_entry();
void sonde_cpu_rehearse_trap();
void sonde_cpu_reenter_entry();
}

namespace sonde_cpu::replay {
namespace {

using abi::Errand;

// The arguments of the launch that this host thread is about to make.
__thread const void* noted_closure;
__thread std::size_t noted_size;

// The one launch that is being recorded, or else the last.
class RecordedLaunch {
 public:
  explicit RecordedLaunch(std::uint64_t budget) : recording_(budget) {}

  [[nodiscard]] bool is_usable() { return recording_.writes().is_usable(); }
  cudaError_t run(const Kernel& kernel, const Config& config, std::unique_ptr<CheckedLaunch> check);
  bool rehearse();
  void reenter();

 private:
  struct alignas(128) ClosurePart {
    std::array<char, 128> bytes;
  };

  bool has_been_left(cudaError_t error);
  cudaError_t serve_debugger();
  void search();
  void search_back(const abi::TravelRequest& request);
  void search_ahead(const abi::TravelRequest& request);
  // Returns nothing if the launch has been left again.
  std::optional<cudaError_t> arrive(Position target);
  // Returns nothing if the replay could not start.
  std::optional<cudaError_t> replay(Position from, Travel& travel);
  bool search_part(const abi::TravelRequest& request, Position from, Position limit);
  cudaError_t finish(cudaError_t error);

  Recording recording_;
  Kernel kernel_{};
  std::optional<Config> config_;
  std::unique_ptr<CheckedLaunch> check_;
  std::vector<ClosurePart> closure_;
  std::vector<abi::Finding> findings_;
  std::optional<Position> divergence_;  // the last moment before it
  Position launch_end_{};               // once it has ended
  std::uint64_t module_generation_ = 0;
};

// Never destroyed, since static destructors may launch.
RecordedLaunch* recorded;
std::atomic<bool> is_taken;

cudaError_t RecordedLaunch::run(const Kernel& kernel, const Config& config,
                                std::unique_ptr<CheckedLaunch> check) {
  closure_.resize(noted_size / sizeof(ClosurePart) + 1);
  std::memcpy(closure_.data(), kernel.closure, noted_size);
  kernel_ = kernel;
  config_ = config;
  check_ = std::move(check);
  module_generation_ = modules::generation();
  launch_end_ = {};
  recording_.begin_launch();
  Grid grid(kernel_, config, check_.get(), &recording_);
  shown.launch = grid.launch();
  writers::begin_launch(shown.launch);
  shown.state = abi::RecordingState::running;
  const cudaError_t error = grid.run();
  return finish(has_been_left(error) ? serve_debugger() : error);
}

// The last block may end before it has seen the debugger's order.
bool RecordedLaunch::has_been_left(cudaError_t error) {
  if (error != cudaSuccess || debugger::control().order != abi::Order::travel)
    return error == left_for_travel;
  shown.now = shown.end = launch_end_ = Recording::between_slices();
  return true;
}

cudaError_t RecordedLaunch::finish(cudaError_t error) {
  if (std::exchange(kernel_.closure, closure_.data()) != closure_.data() && check_) {
    const auto start = reinterpret_cast<std::uint64_t>(closure_.data());
    check_->argument_objects.push_back({start, start + closure_.size() * sizeof(ClosurePart)});
  }
  shown.end = launch_end_ = Recording::between_slices();
  recording_.writes().hand_over();
  recording_.writes().note_final_bytes();
  if (error != cudaSuccess) recording_.forget_past();
  shown.state = abi::RecordingState::ended;
  return error;
}

// Between travels no block is on the device. If the debugger goes away then, the launch goes on
// from where it was left.
cudaError_t RecordedLaunch::serve_debugger() {
  for (;;) {
    const bool is_ordered = debugger::control().order == abi::Order::travel;
    debugger::clear_order();
    const std::deque<Checkpoint>& checkpoints = recording_.checkpoints();
    shown.has_start = !checkpoints.empty() && checkpoints.front().slice == 0 ? 1 : 0;
    shown.has_diverged = 0;
    if (is_ordered && shown.request.errand != Errand::arrive) {
      search();
      if (!divergence_) {
        debugger::raise({.kind = abi::EventKind::found});
        continue;
      }
    }
    const Position target = is_ordered ? shown.request.position : shown.now;
    if (const std::optional<cudaError_t> error = arrive(target)) return *error;
  }
}

std::optional<cudaError_t> RecordedLaunch::replay(Position from, Travel& travel) {
  const Checkpoint* start = recording_.rewind(from, travel);
  if (start == nullptr) return std::nullopt;
  travel.start();
  if (check_) check_ = check_->again();
  const cudaError_t error =
      Grid(kernel_, *config_, check_.get(), &recording_, shown.launch.id, start).run();
  recording_.end_travel();
  return error;
}

// Returns whether it found anything, or can't go on.
bool RecordedLaunch::search_part(const abi::TravelRequest& request, Position from, Position limit) {
  Travel travel(recording_, request, limit, kernel_.warp_size);
  modules::hook_everything(true);
  replay(from, travel);
  if (travel.has_diverged) divergence_ = travel.last_hook();
  findings_ = travel.take_findings();
  shown.is_complete = travel.is_cut() ? 0 : 1;
  if (limit == shown.end) {
    const bool has_block = limit.ticks == abi::after_slice && limit != launch_end_;
    shown.last_stop = has_block ? limit : travel.last_hook();
  }
  return !findings_.empty() || divergence_;
}

void RecordedLaunch::search_back(const abi::TravelRequest& request) {
  const std::deque<Checkpoint>& checkpoints = recording_.checkpoints();
  Position limit = request.position;
  for (auto start = checkpoints.rbegin(); start != checkpoints.rend(); ++start) {
    if (start->position() >= limit) continue;
    const bool has_found = search_part(request, start->position(), limit);
    // A thread's whole life lies between two checkpoints.
    if (request.lists_lines != 0) return;
    if (has_found) {
      shown.is_complete = 0;
      return;
    }
    limit = start->position();
  }
}

void RecordedLaunch::search_ahead(const abi::TravelRequest& request) {
  const std::deque<Checkpoint>& checkpoints = recording_.checkpoints();
  for (auto start = checkpoints.begin(); start != checkpoints.end(); ++start) {
    const bool is_last = std::next(start) == checkpoints.end();
    const Position limit = is_last ? shown.end : std::next(start)->position();
    if (!is_last && limit <= request.position) continue;
    if (!search_part(request, start->position(), limit)) continue;
    if (!is_last) shown.is_complete = 0;
    return;
  }
}

void RecordedLaunch::search() {
  const abi::TravelRequest request = shown.request;
  findings_.clear();
  shown.is_complete = 1;
  if (request.errand == Errand::back) search_back(request);
  if (request.errand == Errand::ahead) search_ahead(request);
  shown.findings = reinterpret_cast<std::uint64_t>(findings_.data());
  shown.finding_count = findings_.size();
}

std::optional<cudaError_t> RecordedLaunch::arrive(Position target) {
  for (;;) {
    if (const std::optional<Position> last = std::exchange(divergence_, std::nullopt)) {
      shown.has_diverged = 1;
      target = shown.end = *last;
    }
    Travel travel(recording_, {.errand = Errand::arrive}, target, kernel_.warp_size);
    modules::hook_everything(true);
    shown.now_is_valid = 0;
    const std::optional<cudaError_t> error = replay(target, travel);
    if (!error) {
      // The launch can be neither resumed nor repeated, and must not seem to have worked.
      modules::hook_everything(false);
      return cudaErrorLaunchFailure;
    }
    if (travel.has_arrived) return has_been_left(*error) ? std::nullopt : error;
    divergence_ = travel.last_hook();
  }
}

// Host code has run since the launch, and may have changed or freed what the kernel used.
bool RecordedLaunch::rehearse() {
  WriteLog& writes = recording_.writes();
  const arena::Opened opened;
  if (module_generation_ != modules::generation() || recording_.checkpoints().empty() ||
      !writes.has_final_bytes())
    return false;
  Travel travel(recording_, {.errand = Errand::back}, never, kernel_.warp_size);
  modules::hook_everything(recording_.has_decisions());
  const bool is_same = replay({}, travel) == cudaSuccess && !travel.has_diverged &&
                       shown.slice == shown.end.slice && writes.has_final_bytes();
  modules::hook_everything(false);
  if (is_same) return true;
  writes.restore_final_bytes();
  recording_.forget_past();
  return false;
}

void RecordedLaunch::reenter() {
  const arena::Opened opened;
  shown.state = abi::RecordingState::reentered;
  shown.now = shown.end;
  const cudaError_t error = finish(serve_debugger());
  if (error != cudaSuccess) set_sticky_error(error);
}

}  // namespace

cudaError_t run(const Kernel& kernel, const Config& config, std::unique_ptr<CheckedLaunch> check) {
  const bool is_noted = std::exchange(noted_closure, nullptr) == kernel.closure;
  const std::uint64_t blocks = std::uint64_t{config.grid.x} * config.grid.y * config.grid.z;
  if (options().history_bytes != 0 && is_noted && blocks < UINT32_MAX &&
      debugger::fresh(shown.is_suspended) == 0 && !is_taken.exchange(true)) {
    if (recorded == nullptr) recorded = new RecordedLaunch(options().history_bytes);
    const bool can_record = recorded->is_usable() && modules::hook_writes();
    const cudaError_t error =
        can_record ? recorded->run(kernel, config, std::move(check)) : cudaSuccess;
    is_taken = false;
    if (can_record) return error;
  }
  return Grid(kernel, config, check.get()).run();
}

bool is_replaying() {
  Block* block = Block::if_any_on_this_thread();
  return block != nullptr && block->view().active != 0 && block->recording() != nullptr &&
         block->recording()->travel() != nullptr;
}

void note_unrepeatable() {
  Recording* recording = sonde_cpu_running != nullptr ? sonde_cpu_running->recording() : nullptr;
  if (recording != nullptr && recording->travel() == nullptr) recording->forget_past();
}

void reset_after_fork() {
  if (is_taken.exchange(false)) recorded = nullptr;
  shown.state = abi::RecordingState::none;
}

namespace {

__attribute__((constructor)) void publish_entries() {
  shown.rehearse_entry = reinterpret_cast<std::uint64_t>(&sonde_cpu_rehearse_entry);
  shown.rehearse_trap = reinterpret_cast<std::uint64_t>(&sonde_cpu_rehearse_trap);
  shown.reenter_entry = reinterpret_cast<std::uint64_t>(&sonde_cpu_reenter_entry);
}

}  // namespace

extern "C" {

void sonde_cpu_note_closure(const void* closure, size_t size) noexcept {
  noted_closure = closure;
  noted_size = size;
}

void sonde_cpu_rehearse() {
  const int saved_errno = errno;
  shown.is_repeatable = 0;
  if (!is_taken.exchange(true)) {
    shown.is_repeatable = recorded->rehearse() ? 1 : 0;
    is_taken = false;
  }
  errno = saved_errno;
}

void sonde_cpu_reenter() {
  const int saved_errno = errno;
  is_taken = true;
  recorded->reenter();
  is_taken = false;
  errno = saved_errno;
}
}

}  // namespace sonde_cpu::replay
