// The files under parts/ are helpers that few programs need, and are compiled on first use.
#pragma once

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Gives helper.py the functions that it and its parts need from the agent.
void supply_parts(Object* helper_names);

}  // namespace sonde::agent::python
