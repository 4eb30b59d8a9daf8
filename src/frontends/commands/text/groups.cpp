#include "frontends/commands/text/groups.h"

#include <utility>

#include "base/text.h"
#include "frontends/commands/text/places.h"

namespace sonde::commands {

void write_groups(Page& page, const std::vector<Group>& groups, std::string_view before_each) {
  for (const Group& group : groups) {
    std::string name = group.processes.name();
    for (const std::string_view line : split(trim(group.text), '\n')) {
      page.row(
          {{"  " + std::exchange(name, {}), Style::name},
           {std::string(before_each).append(line), group.failed ? Style::warning : Style::plain}});
    }
  }
}

void write_tree(Page& page, const StackTree& tree) {
  struct Visit {
    std::size_t node;
    std::size_t depth;
    bool is_named;  // it begins a branch, or some of the processes have gone no deeper
  };
  std::vector<Visit> pending;
  const auto plan_callees = [&](const StackTree::Node& caller, std::size_t depth, bool is_top) {
    for (auto each = caller.callees.rbegin(); each != caller.callees.rend(); ++each) {
      const bool branches = is_top || caller.callees.size() > 1 ||
                            tree.nodes[*each].processes.size() != caller.processes.size();
      pending.push_back({*each, branches && !is_top ? depth + 1 : depth, branches});
    }
  };
  plan_callees(tree.nodes.front(), 0, true);
  while (!pending.empty()) {
    const Visit visit = pending.back();
    pending.pop_back();
    const StackTree::Node& node = tree.nodes[visit.node];
    const std::string margin(2 * visit.depth, ' ');
    if (visit.is_named) page.line({{margin + node.processes.name(), Style::name}});
    page.row({{margin + "  " + std::string(name_of(node.frame.kind)), style_of(node.frame.kind)},
              {node.frame.function, Style::strong},
              {place_of(node.frame), Style::place}});
    plan_callees(node, visit.depth, false);
  }
  if (tree.summary.empty()) return;
  page.line({{""}});
  page.line({{tree.summary, tree.kind == "together" ? Style::strong : Style::warning}});
}

}  // namespace sonde::commands
