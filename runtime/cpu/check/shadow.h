// What the checks know of one allocation or variable in global memory.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "check/history.h"
#include "check/order.h"

namespace sonde_cpu {

struct Extent {
  std::uint64_t start = 0, end = 0;

  [[nodiscard]] bool holds(std::uint64_t address) const {
    return start <= address && address < end;
  }
  [[nodiscard]] bool meets(const Extent& other) const {
    return start < other.end && other.start < end;
  }
};

// An earlier access that nothing orders before the present one.
struct Hazard {
  order::WorkPtr work;
  bool wrote;
  std::uint64_t address;
  std::uint32_t site = 0;  // in a kernel
};

// Kernels leave a record for each word. Copies and the like leave one span.
class Shadow {
 public:
  // Of the allocation or variable around `address`. Null for memory that the runtime doesn't know.
  static Shadow* at(std::uint64_t address);
  static Shadow& of_outside_memory(Extent extent);

  void reset(Extent extent);
  [[nodiscard]] Extent extent() const { return extent_; }
  // The host has waited for all the work that used it.
  [[nodiscard]] bool is_idle() const {
    return last_work_ < order::host_horizon.load(std::memory_order_relaxed);
  }

  [[nodiscard]] bool has_work_outside(order::StreamId stream) const {
    return has_several_streams_ || stream_ != stream;
  }

  // Null if there is no memory for them.
  const Histories* histories_for(const order::Work& kernel, std::uint64_t threads);

  // Narrows `clear` to the part around `access` in which no span is a hazard.
  std::optional<Hazard> hazard_in_spans(Extent access, bool writes, const order::Work* now,
                                        Extent* clear = nullptr) const;
  std::optional<Hazard> hazard_in_words(Extent access, bool writes, const order::Work* now) const;
  void add_span(Extent extent, bool writes, const order::Work& work);

 private:
  struct Span {
    Extent extent;
    Serial serial;
    order::StreamId stream;
    bool wrote;
  };

  void note(const order::Work& work);

  Extent extent_;
  order::StreamId stream_ = 0;
  bool has_several_streams_ = false;  // since it was last idle
  Serial last_work_ = 0;
  Serial last_kernel_ = 0;
  std::vector<Span> spans_;
  Histories histories_;
};

}  // namespace sonde_cpu
