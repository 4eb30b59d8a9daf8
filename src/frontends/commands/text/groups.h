// What many processes have to say, as text.
#pragma once

#include <string_view>
#include <vector>

#include "frontends/commands/groups.h"
#include "frontends/commands/text/page.h"
#include "stack/stack_tree.h"

namespace sonde::commands {

void write_groups(Page& page, const std::vector<Group>& groups, std::string_view before_each = {});
void write_tree(Page& page, const StackTree& tree);

}  // namespace sonde::commands
