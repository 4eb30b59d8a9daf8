#pragma once

#include <memory>

#include "frontends/commands/text_view.h"

namespace sonde::cli {

// One JSON object a line, as docs/commands.md describes them.
std::unique_ptr<commands::View> make_json_view(commands::Writer write);

}  // namespace sonde::cli
