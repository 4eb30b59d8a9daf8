// The views of tensors that launches are given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/shadow.h"
#include "sonde_cpu/memory_names.h"

namespace sonde_cpu {

const char* name_of(ElementType type);

struct PassedView : TensorView {
  // From its first byte to its last.
  [[nodiscard]] Extent span() const;
  // The unbroken run of its elements around `address`, if that is in one.
  [[nodiscard]] std::optional<Extent> run_at(std::uint64_t address) const;
  [[nodiscard]] std::string describe() const;  // "float32, shape [8], strides [8]"
};

// Those whose address this thread has taken since its last launch.
std::vector<PassedView> take_passed_views();
void pass_tensor(const void* tensor);

struct TensorLabel {
  std::string text;
  long element_size;
};
std::optional<TensorLabel> label_of_tensor(std::uint64_t start);

}  // namespace sonde_cpu
