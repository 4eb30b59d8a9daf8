// Stops, stacks and source as text.
#pragma once

#include <string>

#include "frontends/commands/text/page.h"
#include "frontends/commands/view.h"

namespace sonde::commands {

Style style_of(FrameKind kind);
// "saxpy<<<(4,1,1),(256,1,1)>>> on cpu"
std::string to_text(const Launch& launch);
// "ops/saxpy.cu:9"
std::string place_of(const std::string& file, int line);
// As above, or its library and address if it has no source.
std::string place_of(const Frame& frame);
// For a table: a file among Python's libraries loses the path of its environment.
std::string brief_place_of(const Frame& frame);

void write_stop(Page& page, const StopReport& report, int context_lines);
void write_focus(Page& page, const ThreadRef& thread, const NumberedFrame& frame,
                 int context_lines);
void write_stack(Page& page, const Stack& stack, bool with_hidden);
void write_origin(Page& page, const std::string& expression, const WriteOrigin& origin);
void write_listing(Page& page, const Listing& listing);

}  // namespace sonde::commands
