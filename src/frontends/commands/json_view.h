#pragma once

#include <memory>

#include "frontends/commands/text_view.h"

namespace sonde::commands {

// One JSON object a line, as docs/commands.md describes them.
std::unique_ptr<View> make_json_view(Writer write);

}  // namespace sonde::commands
