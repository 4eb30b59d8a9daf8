// PyTorch's tensors. Its releases have no debug information, so the fields of a TensorImpl are
// found by how they must agree with each other.
#pragma once

#include <optional>

#include "values/arrays/array.h"

namespace sonde::values {

// Nothing for an undefined tensor.
std::optional<Array> read_tensor(const Memory& memory, Address impl);
// `fields` is where a torch.Tensor's header ends.
std::optional<Array> read_python_tensor(const Memory& memory, Address fields);
Address python_tensor_impl(const Memory& memory, Address fields);
// The TensorImpl of its `grad`, or 0 if that is None. Nothing if it can't be found.
std::optional<Address> gradient_of(const Memory& memory, Address impl);

}  // namespace sonde::values
