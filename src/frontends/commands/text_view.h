#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "frontends/commands/view.h"

namespace sonde::commands {

// Takes whole lines.
using Writer = std::function<void(std::string_view text)>;

struct TextOptions {
  Writer write;
  Writer write_error;            // by default, `write`
  std::function<bool()> colour;  // asked each time, since a terminal may connect later
  int context_lines = 0;         // of source, on each side of the line of a stop
};

// Text for people. Whatever comes from the program has been through `printable`.
std::unique_ptr<View> make_text_view(TextOptions options);

}  // namespace sonde::commands
