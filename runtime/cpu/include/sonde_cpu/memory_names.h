// Lets a framework say what an allocation holds, for the report of a fault.
#pragma once

#include <stddef.h>

// `describe` writes, say, "float32, shape [1000]" for the allocation that begins at `start`, and
// returns the size of an element; or 0, if that is no tensor.
extern "C" void sonde_cpu_name_memory(size_t (*describe)(const void* start, char* text,
                                                         size_t capacity));
