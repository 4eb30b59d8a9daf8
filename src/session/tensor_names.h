#pragma once

#include "session/session.h"

namespace sonde {

// A fault in a tensor knows it only by its address. If a variable of the kernel points there, this
// puts that variable's name into the stop's description.
void name_tensor(Session& session, Stop& stop);

}  // namespace sonde
