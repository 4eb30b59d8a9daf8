// A step's part in Python. It follows one frame, and when that ends, the user's frame that called
// it. Frames are borrowed, since holding one would keep its variables alive.
#pragma once

#include <optional>

#include "runtime/agent/protocol.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/source_files.h"

namespace sonde::agent::python {

// The id of a step that the program asked for itself.
inline constexpr std::uint64_t own_step = UINT64_MAX;

// Replaces the step in progress, unless it is this one.
void begin_step(const std::optional<PythonStep>& request);
// Ends at the frame's next instruction.
void begin_own_step(Object* frame);
// Ends at the first line of a function of this name on this thread, or of any of the user's if the
// name is empty.
void begin_own_step_into(std::string function);
// If it has not ended by itself.
void cancel_own_step();
// The interpreter has ended, and its frames with it.
void abandon_step();
bool step_in_progress();
bool step_is_on_another_thread();

// Whether the step's frame runs this code, and whether its next instruction is wanted.
bool step_follows(Object* code);
bool step_wants_instructions(Object* code);
// The frame whose next instruction is wanted, or null.
Object* step_instruction_frame();
bool step_may_enter(const SourceFile& file);

// These take the running frame. Each returns the step's id if it has ended, else 0.
std::uint64_t step_at_line(Object* frame, const SourceFile& file, int line);
std::uint64_t step_at_instruction(Object* frame);

void step_at_resume(Object* frame);
void step_at_yield(Object* frame, Object* value);
// With no value, an exception is leaving the frame.
void step_at_return(Object* frame, Object* value);

}  // namespace sonde::agent::python
