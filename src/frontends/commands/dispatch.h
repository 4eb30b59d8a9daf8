// What a line means: a command, an alias, or code in the selected frame's language.
#pragma once

#include <string_view>

#include "frontends/commands/console.h"
#include "frontends/commands/context.h"
#include "frontends/commands/words.h"

namespace sonde::commands {

// The name needs no blank after it in "!x = 1", "p/x n" and "c&".
Cut cut_command(std::string_view line);

// Lines that it adds to the script's queue are left there.
Outcome run_line(CommandContext& context, std::string_view line);
// Ends the innermost block, as the end of a file does.
void end_block(CommandContext& context);

// For `thread apply` and `frame apply`: runs the line to its end in that frame, and keeps the
// focus. Refuses a command that would run the program.
void run_in_frame(CommandContext& context, const FrameRef& frame, std::string_view line);
bool resumes_program(std::string_view line);

// Calls `run` with the statement, at once or when the lines that complete it have come.
void read_python(CommandContext& context, std::string_view first_line,
                 const std::function<void(const std::string&)>& run);

}  // namespace sonde::commands
