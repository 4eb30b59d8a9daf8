// Where commands come from. Sonde shares its standard input with the program, so it reads only
// while it waits for a command, and not a byte past the end of the line.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "frontends/cli/screen.h"
#include "frontends/commands/console.h"

namespace sonde::cli {

struct Line {
  enum class Kind { typed, abandoned, end_of_input };
  Kind kind = Kind::typed;
  std::string text;
};

class Input {
 public:
  Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  virtual ~Input() = default;

  // Runs the event loop until a line is whole, or `abandon` holds.
  virtual Line read(const std::function<bool()>& abandon) = 0;
  // For a program that starts now; -1 inherits.
  [[nodiscard]] virtual std::array<int, 3> program_streams() const { return {-1, -1, -1}; }
};

// With history and completion, for a terminal.
std::unique_ptr<Input> make_line_editor(EventLoop& loop, commands::Console& console,
                                        Screen& screen);
// For a pipe or a file, or when the output goes to one.
std::unique_ptr<Input> make_plain_input(EventLoop& loop, const commands::Console& console);

// Runs the event loop until the standard input can be read, or `done` holds.
void wait_for_input(EventLoop& loop, const std::function<bool()>& done);

}  // namespace sonde::cli
