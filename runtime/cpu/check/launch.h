// What the blocks of one launch share while they are checked.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "check/handoffs.h"
#include "check/order.h"
#include "check/shadow.h"
#include "check/tensors.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

struct KernelArgument {
  std::uint64_t word;  // eight bytes of an argument, which may be a pointer
  ElementType pointee;
};

struct CheckedLaunch {
  // On the launching thread. Null if nothing is to be checked.
  static std::unique_ptr<CheckedLaunch> begin(const Kernel& kernel, const Config& config);

  // For a replay, which comes after all that has run.
  [[nodiscard]] std::unique_ptr<CheckedLaunch> again() const;

  explicit CheckedLaunch(int warp_shift) : warp_shift(warp_shift), handoffs(warp_shift) {}

  [[nodiscard]] bool checks_block(std::uint64_t linear) const;
  // Whether `address` is at, or not far past, a pointer in the arguments.
  [[nodiscard]] bool is_near_argument(std::uint64_t address) const;
  [[nodiscard]] bool is_argument(std::uint64_t address) const;
  // What the nearest pointer argument at or before `address` is declared to point at.
  [[nodiscard]] ElementType type_at(std::uint64_t address) const;
  // The views that the arguments point into. Empty unless every pointer into `memory` has one.
  [[nodiscard]] std::vector<const PassedView*> views_into(Extent memory) const;

  int warp_shift;
  order::WorkPtr work;
  bool is_chosen = false;  // by --check and its limits; if not, it may still be watched for NaNs
  bool catches_nan = false;
  std::atomic<bool> has_found_nan = false;
  std::vector<KernelArgument> arguments;
  std::vector<Extent> argument_objects;  // on the host, from which each thread copies its own
  std::vector<PassedView> views;
  Handoffs handoffs;
  // By the parity of a grid's barrier, each block's time at it.
  std::array<std::vector<std::uint32_t>, 2> grid_times;
};

}  // namespace sonde_cpu
