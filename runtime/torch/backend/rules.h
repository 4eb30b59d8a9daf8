// What a GPU's PyTorch asks of an operator's arguments, and what a check has to know of the call.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memory.h"

namespace sonde_torch {

class CallRules {
 public:
  CallRules(const c10::FunctionSchema& schema, std::span<const c10::IValue> arguments)
      : schema_(schema), name_(std::string_view(schema.name()).substr(sizeof "aten::" - 1)) {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const c10::AliasInfo* alias = schema.arguments()[index].alias_info();
      collect(arguments[index], alias != nullptr && alias->isWrite(), false);
      is_view_ = is_view_ || (alias != nullptr && !alias->isWrite());
    }
    is_blocking_copy_ = name_ == "copy_" && !arguments.back().toBool();
    refuse_mixed_devices();
  }

  [[nodiscard]] bool touches_data() const {
    return !is_view_ && !name_.starts_with("empty") && !is_one_of({"set_", "resize_", "is_set_to"});
  }

  // Whether a GPU's PyTorch waits for the stream in this call.
  [[nodiscard]] bool waits() const {
    const auto makes_wait = [&](const Use& use) {
      const bool is_mask = use.is_index && use.tensor.element_size() == 1;
      if (is_mask || use.tensor.is_cuda()) return is_mask;
      return is_blocking_copy_ || use.is_index ||
             (use.writes && !Labels::all().is_pinned(use.tensor.const_data_ptr()));
    };
    return is_one_of({"_local_scalar_dense", "nonzero", "masked_select", "equal", "bincount",
                      "repeat_interleave", "histc"}) ||
           name_.find("unique") != std::string_view::npos ||
           std::any_of(uses_.begin(), uses_.end(), makes_wait);
  }

  [[nodiscard]] std::vector<at::Tensor> written() const {
    std::vector<at::Tensor> tensors;
    for (const Use& use : uses_) {
      if (use.writes) tensors.push_back(use.tensor);
    }
    return tensors;
  }

  // Before the CPU's kernel runs, which needs the pinned memory that an earlier copy closed.
  void begin() const {
    if (!is_checking) return;
    for (const Use& use : uses_) set_state(use.tensor, sonde_cpu::TensorState::open);
  }

  void finish(std::span<const c10::IValue> results) {
    if (!is_checking || is_capturing()) return;
    if (name_.starts_with("empty")) {
      return set_state(results[0].toTensor(), sonde_cpu::TensorState::unwritten);
    }
    if (!touches_data()) return;
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (schema_.returns()[index].alias_info() == nullptr) collect(results[index], true, false);
    }
    std::vector<sonde_cpu::TensorUse> ranges;
    for (const auto& [tensor, writes, is_index] : uses_) {
      if (writes && is_whole(tensor)) set_state(tensor, sonde_cpu::TensorState::written);
      // The elements between those of a strided view may be another stream's.
      if (tensor.is_non_overlapping_and_dense())
        ranges.push_back({tensor.const_data_ptr(), tensor.nbytes(), writes});
    }
    sonde_cpu_use_tensors(schema_.name().c_str(), current_stream(), ranges.data(), ranges.size());
    if (waits()) return void(cudaStreamSynchronize(current_stream()));
    for (const auto& [tensor, writes, is_index] : uses_) {
      if (name_ != "copy_" || tensor.is_cuda() || !is_whole(tensor)) continue;
      Labels::all().set(tensor);
      set_state(tensor, writes ? sonde_cpu::TensorState::being_written
                               : sonde_cpu::TensorState::being_read);
    }
  }

 private:
  struct Use {
    at::Tensor tensor;
    bool writes;
    bool is_index;
  };

  static bool is_whole(const at::Tensor& tensor) {
    return tensor.is_non_overlapping_and_dense() && tensor.nbytes() == tensor.storage().nbytes();
  }

  static void set_state(const at::Tensor& tensor, sonde_cpu::TensorState state) {
    sonde_cpu_set_tensor_state(tensor.storage().data(), state);
  }

  [[nodiscard]] bool is_one_of(std::initializer_list<std::string_view> names) const {
    return std::find(names.begin(), names.end(), name_) != names.end();
  }

  void collect(const c10::IValue& value, bool writes, bool is_index) {
    if (value.isTensorList() || value.isOptionalTensorList()) {
      for (const c10::IValue& item : value.toListRef())
        collect(item, writes, value.isOptionalTensorList());
    } else if (value.isTensor()) {
      const at::Tensor& tensor = value.toTensor();
      if (tensor.defined() && tensor.has_storage() && tensor.layout() == c10::kStrided)
        uses_.push_back({tensor, writes, is_index});
    }
  }

  // A single number may be on the CPU, and so may indices and the lengths of sequences.
  void refuse_mixed_devices() const {
    if (is_one_of({"copy_", "is_set_to", "bernoulli_"}) || name_.starts_with("_ctc_loss")) return;
    bool has_device = false;
    bool has_host = false;
    for (const auto& [tensor, writes, is_index] : uses_) {
      has_device = has_device || tensor.is_cuda();
      has_host = has_host || (tensor.is_cpu() && !is_index && tensor.numel() > 0 &&
                              (writes || tensor.dim() > 0));
    }
    TORCH_CHECK(!has_device || !has_host,
                "Expected all tensors to be on the same device, but found at least two devices, "
                "cuda:0 and cpu! (in ",
                schema_.name(), ")");
  }

  const c10::FunctionSchema& schema_;
  std::string_view name_;
  std::vector<Use> uses_;
  bool is_view_ = false;
  bool is_blocking_copy_ = false;
};

}  // namespace sonde_torch
