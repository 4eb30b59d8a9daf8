// Everyday values of the standard library: dates, paths, deques, named tuples and fractions.
#pragma once

#include <optional>
#include <vector>

#include "cpython/repr.h"

namespace sonde::cpython {

// Returns false, with nothing written, for any other object.
bool write_standard_value(Repr& repr, Address object);

bool is_deque(Objects& objects, Address object);
// The items from `start` up to `end`, which must not be past its size.
std::vector<Address> deque_items(Objects& objects, Address deque, std::size_t start,
                                 std::size_t end);

}  // namespace sonde::cpython
