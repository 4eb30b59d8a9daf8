// Tensors that are made without the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <utility>

namespace sonde_torch {

template <class Change>
c10::IValue map_list(const c10::IValue& value, Change change) {
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  c10::impl::GenericList changed(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) changed.push_back(change(item));
  return changed;
}

inline void copy_shape(const at::Tensor& from, const at::Tensor& to) {
  to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(),
                                                  std::optional(from.storage_offset()));
}

template <class... Arguments>
at::Tensor like(const at::Tensor& model, Arguments&&... arguments) {
  at::Tensor made = at::detail::make_tensor<c10::TensorImpl>(std::forward<Arguments>(arguments)...,
                                                             model.dtype());
  copy_shape(model, made);
  made._set_conj(model.is_conj());
  made._set_neg(model.is_neg());
  if (model._is_zerotensor()) made._set_zero(true);
  return made;
}

}  // namespace sonde_torch
