#pragma once

#include "cpython/repr.h"

namespace sonde::cpython {

// "<ndarray float32 (2, 3): 0.0, 1.0, ...>", for NumPy 1 and 2.
void write_array(Repr& repr, Address array);
// "float32(2.5)". `code` is NumPy's letter for the type.
void write_scalar(Repr& repr, Address scalar, char code);

}  // namespace sonde::cpython
