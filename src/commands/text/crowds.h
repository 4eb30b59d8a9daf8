// What many processes have to say, as text.
#pragma once

#include <string_view>
#include <vector>

#include "commands/groups.h"
#include "commands/text/page.h"
#include "session/ranks/stack_tree.h"

namespace sonde::commands {

void write_groups(Page& page, const std::vector<Group>& groups, std::string_view before_each = {});
void write_tree(Page& page, const StackTree& tree);

}  // namespace sonde::commands
