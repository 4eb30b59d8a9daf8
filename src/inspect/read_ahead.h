#pragma once

#include "values/shown.h"

namespace sonde {

// Reads a value's children now, as far as a limit, since its object is about to be destroyed.
// Opening one beyond that limit is an error.
void read_ahead(values::Shown& shown);

}  // namespace sonde
