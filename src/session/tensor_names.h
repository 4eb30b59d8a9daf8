#pragma once

#include "session/session.h"

namespace sonde {

// A fault in a tensor or a NumPy array knows it only by its address. If a variable on the stack
// points there, this puts that variable's name into the stop's description.
void name_tensor(Session& session, Stop& stop);

}  // namespace sonde
