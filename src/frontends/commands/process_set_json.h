// What many processes have to say, as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "frontends/commands/view.h"

namespace sonde::commands {

inline nlohmann::ordered_json process_set_json(const ProcessSet& processes) {
  return {{"ranks", processes.ranks().text()}, {"pids", processes.ids()}};
}

// A flat list, since a stack can be deeper than a reader's parser allows. Callers come first.
inline nlohmann::ordered_json tree_json(const StackTree& tree) {
  auto nodes = nlohmann::ordered_json::array();
  for (std::size_t i = 1; i < tree.nodes.size(); ++i) {
    const Frame& frame = tree.nodes[i].frame;
    nodes.push_back(process_set_json(tree.nodes[i].processes));
    nodes.back().update({{"caller", nullptr},
                         {"kind", name_of(frame.kind)},
                         {"function", frame.function},
                         {"file", frame.file},
                         {"line", frame.line}});
  }
  for (std::size_t i = 1; i < tree.nodes.size(); ++i) {
    for (const std::size_t callee : tree.nodes[i].callees) nodes[callee - 1]["caller"] = i - 1;
  }
  return nodes;
}

}  // namespace sonde::commands
