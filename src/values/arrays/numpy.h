#pragma once

#include <optional>
#include <string_view>

#include "values/arrays/array.h"

namespace sonde::values {

// Nothing unless its elements are plain numbers. `header` is the size of an object's header.
std::optional<Array> read_numpy_array(const Memory& memory, Address object, Address header);
ElementType read_numpy_type(const Memory& memory, Address dtype, Address header);

// Of a Py_buffer.
Array read_buffer(const Memory& memory, Address buffer);
// "TYPE;SIZES;STRIDES;ADDRESS", with the parts of a __cuda_array_interface__.
Array parse_cuda_array(std::string_view text);

// From a format of the buffer protocol, such as "<f".
ElementType element_of_format(std::string_view format, std::size_t size);

// A dense array as the agent lists it: "TYPE;SHAPE;ADDRESS;DEVICE;WHY IT HAS NO VALUES".
Array parse_listed_array(std::string_view text);

}  // namespace sonde::values
