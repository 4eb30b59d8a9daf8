// PyTorch's own operators for "cuda" tensors. Each runs its CPU kernel on CPU tensors that are laid
// over the same memory, so nothing is copied, and views stay views.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "graphs.h"
#include "memory.h"
#include "rules.h"
#include "tensors.h"

namespace sonde_torch {

class HostCall {
 public:
  c10::IValue to_host(const c10::IValue& value) {
    if (value.isTensor()) return to_host(value.toTensor());
    if (value.isStorage()) return to_host(value.toStorage(), c10::DispatchKeySet());
    if (value.isDevice() && value.toDevice().is_cuda()) return c10::Device(c10::kCPU);
    return map_list(value, [this](const c10::IValue& item) { return to_host(item); });
  }

  // The kernel may have moved or reshaped its arguments, as resize_, set_ and out= do.
  void write_back() {
    for (Storages& pair : storages_) {
      if (pair.host.is_alias_of(pair.given)) continue;
      if (pair.host.data() != pair.given.data()) {
        c10::DataPtr data = pair.host.set_data_ptr({nullptr, c10::Device(c10::kCPU)});
        move_to_device(data);
        pair.given.set_data_ptr_noswap(std::move(data));
        pair.moved = true;
      }
      pair.given.set_nbytes(pair.host.nbytes());
    }
    for (const auto& [given, host] : tensors_) {
      const Storages* storage = find(host.storage());
      if (storage == nullptr) adopt(host.storage());
      const c10::Storage& now = storage != nullptr ? storage->given : host.storage();
      if (!now.is_alias_of(given.storage()))
        given.unsafeGetTensorImpl()->set_storage_keep_dtype(now);
      if (given.sizes() != host.sizes() || given.strides() != host.strides() ||
          given.storage_offset() != host.storage_offset()) {
        copy_shape(host, given);
      }
      if (storage != nullptr && storage->moved) Labels::all().set(given);
    }
  }

  c10::IValue to_device(const c10::IValue& value) {
    if (value.isTensor()) return to_device(value.toTensor());
    return map_list(value, [this](const c10::IValue& item) { return to_device(item); });
  }

 private:
  struct Storages {
    c10::Storage given;
    c10::Storage host;         // the same, if it was the CPU's already
    c10::DispatchKeySet keys;  // which its views inherit
    bool moved = false;
  };

  static void adopt(const c10::Storage& fresh) {
    move_to_device(fresh.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks());
    fresh.unsafeGetStorageImpl()->set_allocator(device_allocator());
  }

  const Storages* find(const c10::Storage& host) const {
    for (const Storages& pair : storages_) {
      if (pair.host.is_alias_of(host)) return &pair;
    }
    return nullptr;
  }

  c10::Storage to_host(const c10::Storage& given, c10::DispatchKeySet keys) {
    for (const Storages& pair : storages_) {
      if (pair.given.is_alias_of(given)) return pair.host;
    }
    c10::Storage host = given;
    if (given.device().is_cuda()) {
      c10::DataPtr borrowed(const_cast<void*>(given.data()), c10::Device(c10::kCPU));
      host = c10::Storage(c10::Storage::use_byte_size_t(), given.nbytes(), std::move(borrowed),
                          c10::GetCPUAllocator(), given.resizable());
    }
    storages_.push_back({given, host, keys});
    return host;
  }

  at::Tensor to_host(const at::Tensor& given) {
    if (!given.defined() || !given.has_storage()) return given;
    c10::Storage storage = to_host(given.storage(), given.key_set());
    if (!given.is_cuda()) return given;
    for (const auto& [known, host] : tensors_) {
      if (known.is_same(given)) return host;
    }
    at::Tensor host = like(given, std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU));
    tensors_.emplace_back(given, host);
    return host;
  }

  at::Tensor to_device(const at::Tensor& result) {
    if (!result.defined()) return result;
    TORCH_CHECK_NOT_IMPLEMENTED(result.layout() == c10::kStrided && !result.is_quantized(),
                                "Sonde's CPU device has no sparse or quantized tensors");
    for (const auto& [given, host] : tensors_) {
      if (host.is_same(result)) return given;
    }
    if (const Storages* viewed = find(result.storage())) {
      if (!viewed->given.device().is_cuda()) return result;
      return like(result, c10::TensorImpl::VIEW, c10::Storage(viewed->given), viewed->keys);
    }
    adopt(result.storage());
    at::Tensor fresh =
        like(result, c10::Storage(result.storage()), c10::DispatchKeySet(c10::DispatchKey::CUDA));
    Labels::all().set(fresh);
    return fresh;
  }

  std::vector<Storages> storages_;
  std::vector<std::pair<at::Tensor, at::Tensor>> tensors_;  // as given, and as the kernel sees it
};

inline void run_now(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  CallRules rules(op.schema(), std::span(*stack).last(op.schema().arguments().size()));
  rules.begin();
  HostCall call;
  for (auto at = stack->end() - op.schema().arguments().size(); at != stack->end(); ++at) {
    *at = call.to_host(*at);
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  call.write_back();
  for (auto at = stack->end() - op.schema().returns().size(); at != stack->end(); ++at) {
    *at = call.to_device(*at);
  }
  rules.finish(std::span(*stack).last(op.schema().returns().size()));
}

inline void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  if (is_capturing()) return CapturedCall::capture(op, stack, run_now);
  run_now(op, stack);
}

// Only CUDA's softmax turns half into float as it goes, which autocast asks for.
inline void run_softmax(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  c10::IValue& input = *(stack->end() - 3);
  if (std::exchange(stack->back(), false).toBool()) input = input.toTensor().to(c10::kFloat);
  run_on_host(op, stack);
}

inline void run_softmax_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::ScalarType given = (stack->end() - 4)->toTensor().scalar_type();
  const c10::ScalarType wanted = std::exchange(stack->back(), given).toScalarType();
  run_on_host(op, stack);
  stack->back() = stack->back().toTensor().to(wanted);
}

inline torch::CppFunction kernel_for(const std::string& name) {
  if (name == "aten::_softmax" || name == "aten::_log_softmax")
    return torch::CppFunction::makeFromBoxedFunction<&run_softmax>();
  if (name == "aten::_softmax_backward_data" || name == "aten::_log_softmax_backward_data")
    return torch::CppFunction::makeFromBoxedFunction<&run_softmax_backward>();
  return torch::CppFunction::makeFromBoxedFunction<&run_on_host>();
}

inline void record_stream(const c10::OperatorHandle&, torch::jit::Stack* stack) {
  sonde_cpu_set_tensor_state((stack->end() - 2)->toTensor().storage().data(),
                             sonde_cpu::TensorState::recorded);
  stack->resize(stack->size() - 2);
}

// An operator that has no CPU kernel stays unregistered, so PyTorch refuses it by name. So it does
// with the user's own operators, unless they have a CUDA kernel.
inline void register_operators() {
  // These are written once for all devices, but choose a device's code inside.
  constexpr std::array choosers = {"aten::copy_", "aten::convolution",
                                   "aten::convolution_backward"};
  auto* library =
      new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op || name.getNamespace() != "aten") continue;
    const bool chooses = std::find(choosers.begin(), choosers.end(), name.name) != choosers.end();
    if (!chooses && !op->hasKernelForDispatchKey(c10::DispatchKey::CPU)) continue;
    const std::string whole_name = c10::toString(name);
    library->impl(whole_name.c_str(), kernel_for(whole_name));
  }
  library->impl("record_stream", torch::CppFunction::makeFromBoxedFunction<&record_stream>());
}

}  // namespace sonde_torch
