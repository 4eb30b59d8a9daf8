#pragma once

#include <optional>
#include <vector>

#include "control/program_image.h"
#include "kernels/recording.h"

namespace sonde {

// Moves a halted process through the recording of its launch, on the CPU device. Each move is an
// inferior call. Once a traveller has left the launch, `arrive` must be its last move.
class Traveller {
 public:
  using Position = CpuRecording::Position;

  // Whether the process stands at an earlier moment of a launch than it has been at.
  static bool is_in_past(ProgramImage& image);
  // Throws ErrorCode::unsupported, in one line, unless the thread can go back from this stop. For
  // a host thread, that takes a replay of its last launch, which changes nothing.
  static void check_way_back(ProgramImage& image, const StopInfo& stop, const ThreadRef& thread);

  // Leaves the launch, or enters one that has ended.
  explicit Traveller(ProgramImage& image);
  Traveller(const Traveller&) = delete;
  Traveller& operator=(const Traveller&) = delete;
  ~Traveller();

  // As of the latest move.
  [[nodiscard]] const CpuRecording::State& state() const { return state_; }
  // The moment at which it left.
  [[nodiscard]] Position origin() const { return origin_; }
  // If the replay differs from the recording, this arrives at the last moment that was the same.
  std::vector<sonde_cpu::abi::Finding> search(const sonde_cpu::abi::TravelRequest& request);
  void arrive(Position position);

  [[nodiscard]] static sonde_cpu::abi::ThreadIndex index_of(const KernelThread& thread);
  // After `arrive`. If that thread is not live there, it is another that is.
  [[nodiscard]] ThreadRef thread_at(sonde_cpu::abi::ThreadIndex index) const;

 private:
  void leave_launch();
  void move(const sonde_cpu::abi::TravelRequest& request);

  ProgramImage& image_;
  CpuRuntime& runtime_;
  CpuRecording& recording_;
  CpuRecording::State state_;
  Position origin_{};
};

}  // namespace sonde
