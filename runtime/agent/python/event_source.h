// The two ways of getting events from an interpreter. Each turns them on only in the code that
// `needs_of` names, running frames included, and passes them to the handlers of events.h.
#pragma once

namespace sonde::agent::python {

// sys.monitoring, from 3.12.
void watch_by_monitoring(bool wanted);
// A C trace function, which from 3.9 a frame evaluator (PEP 523) switches on and off.
void watch_by_tracing(bool wanted);
// The interpreter has ended, and the code that was judged with it.
void abandon_tracing();

}  // namespace sonde::agent::python
