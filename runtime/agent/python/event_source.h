// The two ways of getting events from an interpreter. Each turns them on only in the code that
// `needs_of` names, running frames included, and passes them to the handlers of events.h.
#pragma once

namespace sonde::agent::python {

// sys.monitoring, from 3.12.
void watch_by_monitoring(bool wanted);
// A frame evaluator (PEP 523) that switches a C trace function on and off.
void watch_by_tracing(bool wanted);

}  // namespace sonde::agent::python
