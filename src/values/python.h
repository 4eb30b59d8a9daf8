// Python objects, with tensors and arrays shown as they are in C++.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cpython/interpreter.h"
#include "values/shown.h"

namespace sonde::values {

bool is_python_object(const Type& type);

Shown show_python(const Scene& scene, Address object, const std::string& expression);
Shown show(const Scene& scene, const cpython::PythonValue& value, const std::string& expression);

// `t[0, 1:3]`, `t.T` or `t.shape` from memory, where `t` is such an array and each index is a
// number or a name.
std::optional<Shown> look_up_slice(const Scene& scene, const cpython::PythonFrame& frame,
                                   std::string_view expression);
// The same for a block of Triton's, whose own subscripts can only add axes.
std::optional<Shown> look_up_block_part(const Scene& scene, const cpython::PythonFrame& frame,
                                        std::string_view expression);

// The arrays that can be read from outside: NumPy's, PyTorch's, CuPy's, memoryviews and DLPack's
// capsules.
std::optional<Array> python_array(const Memory& memory, Address object);
// Its shape and type, after its number if it has only one. Empty if it is no such array.
std::string summarize_python_array(const Memory& memory, Address object);

}  // namespace sonde::values
