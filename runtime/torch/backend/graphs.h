// PyTorch's own operators in a stream that is being captured. Each leaves a node that calls it
// again, and that keeps its tensors' memory for as long as the graph lives.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rules.h"
#include "tensors.h"

namespace sonde_torch {

class CapturedCall {
 public:
  using Run = void (*)(const c10::OperatorHandle&, torch::jit::Stack*);

  // The operator runs once for the shapes of its results, and what it wrote is then put back.
  static void capture(const c10::OperatorHandle& op, torch::jit::Stack* stack, Run run) {
    const auto given = std::span(*stack).last(op.schema().arguments().size());
    const CallRules rules(op.schema(), given);
    if (rules.touches_data() && rules.waits()) require(cudaStreamSynchronize(current_stream()));
    const torch::jit::Stack arguments(given.begin(), given.end());
    std::vector<std::pair<c10::Storage, std::string>> saved;
    for (const at::Tensor& tensor : rules.written()) {
      const c10::Storage& storage = tensor.storage();
      if (!rules.touches_data() || storage.nbytes() == 0) continue;
      saved.emplace_back(storage,
                         std::string(static_cast<const char*>(storage.data()), storage.nbytes()));
    }
    run(op, stack);
    for (const auto& [storage, bytes] : saved)
      bytes.copy(static_cast<char*>(storage.mutable_data()), storage.nbytes());

    auto call =
        std::unique_ptr<CapturedCall>(new CapturedCall(op, rules.touches_data() ? run : nullptr));
    for (const c10::IValue& argument : arguments) call->arguments_.push_back(frozen(argument));
    for (const c10::IValue& result : std::span(*stack).last(op.schema().returns().size()))
      call->results_.push_back(frozen(result));
    // A later operator of the capture may take these as indices.
    if (op.schema().name().starts_with("aten::empty")) {
      const c10::Storage& fresh = call->results_[0].toTensor().storage();
      if (fresh.nbytes() > 0) std::memset(fresh.mutable_data(), 0, fresh.nbytes());
    }
    require(sonde_cpu_capture_work(current_stream(), op.schema().name().c_str(), call.release(),
                                   replay,
                                   [](void* data) { delete static_cast<CapturedCall*>(data); }));
  }

 private:
  CapturedCall(c10::OperatorHandle op, Run run) : op_(std::move(op)), run_(run) {}

  // The same memory, in a tensor that the program can't reshape. A number on the CPU is copied.
  static c10::IValue frozen(const c10::IValue& value) {
    if (!value.isTensor()) return map_list(value, frozen);
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined() || !tensor.has_storage()) return value;
    const bool is_number =
        tensor.is_cpu() && tensor.dim() == 0 && !Labels::all().is_pinned(tensor.const_data_ptr());
    const at::Tensor source = is_number ? tensor.clone() : tensor;
    at::Tensor alias = like(
        source, c10::Storage(source.storage()),
        c10::DispatchKeySet(source.is_cuda() ? c10::DispatchKey::CUDA : c10::DispatchKey::CPU));
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number())
      alias.unsafeGetTensorImpl()->set_wrapped_number(true);
    return alias;
  }

  // A result belongs where it was during the capture, since later nodes have that address.
  static void deliver(const c10::IValue& result, const c10::IValue& place) {
    if (place.isTensorList()) {
      for (std::size_t at = 0; at < place.toListRef().size(); ++at)
        deliver(result.toListRef()[at], place.toListRef()[at]);
    } else if (place.isTensor() && place.toTensor().defined() &&
               !place.toTensor().is_alias_of(result.toTensor())) {
      place.toTensor().copy_(result.toTensor());
    }
  }

  // No exception may cross the runtime.
  static cudaError_t replay(void* data, cudaStream_t stream) noexcept {
    const auto& call = *static_cast<CapturedCall*>(data);
    if (call.run_ == nullptr) return cudaSuccess;
    cudaError_t status = cudaSuccess;
    cudaStream_t outer = std::exchange(current_stream(), stream);
    try {
      const c10::InferenceMode without_autograd;
      torch::jit::Stack stack = call.arguments_;
      call.run_(call.op_, &stack);
      for (std::size_t at = 0; at < stack.size(); ++at) deliver(stack[at], call.results_[at]);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "sonde: %s failed in a graph: %s\n", call.op_.schema().name().c_str(),
                   error.what());
      status = cudaErrorLaunchFailure;
    }
    current_stream() = outer;
    return status;
  }

  c10::OperatorHandle op_;
  Run run_;  // null if the node only keeps memory
  torch::jit::Stack arguments_;
  torch::jit::Stack results_;
};

}  // namespace sonde_torch
