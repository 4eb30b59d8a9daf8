// Stops at exceptions. parts/exceptions.py decides which.
#pragma once

#include <string>

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Whether `on_raise` must be called.
bool wants_raises();
// Starts or ends the search for NaN, as the configuration says.
void follow_catches();
// A breakpoint in a `backward` function has PyTorch record forward lines.
void note_binding_in(std::string_view function);
void forget_bindings();
// So that an exception which ends a thread reaches `on_uncaught`.
void take_over_thread_hook();

// In each frame that the exception reaches. `traceback` may be null.
void on_raise(Object* error, Object* traceback);
void on_uncaught(Object* error, Object* traceback);
// The program has asked for pdb's post-mortem.
void on_post_mortem(Object* error, Object* traceback);
void on_nan(std::string description);

// A frame of the exception that the thread is stopped at; see UnwoundFrame. Null if there is none.
Object* unwound_frame(std::uint64_t pthread, int depth);

}  // namespace sonde::agent::python
