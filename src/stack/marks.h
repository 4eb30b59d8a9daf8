// What a stack's frames need saying about, beyond their names and lines.
#pragma once

#include "stack/stack.h"

namespace sonde {

// Gives a caveat to the innermost frame in each source file that has changed since its code was
// built or loaded, and in each library whose file has been replaced and can't be read.
void mark_changed_files(Stack& stack);

// A greenlet runs on a copy of the top of the thread's stack. The frames beneath its first are what
// some other greenlet had there, so they are dropped.
void end_at_greenlets_start(Stack& stack);

}  // namespace sonde
