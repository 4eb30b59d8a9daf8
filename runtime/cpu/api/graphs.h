// Graphs as they are built: nodes, edges, and what lives as long as they do.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/status.h"
#include "engine/locked.h"

namespace sonde_cpu {

using Work = std::function<cudaError_t(cudaStream_t)>;
// Its last copy may call the runtime or the user, so it must not go while a lock is held.
using Owned = std::shared_ptr<void>;
using ChildGraphs = std::shared_ptr<std::vector<cudaGraph_t>>;

struct GraphNode {
  cudaGraphNodeParams parameters{};
  Work work{};                 // none for a node with child graphs, until it is instantiated
  std::vector<Owned> owned{};  // what the parameters point to
  ChildGraphs children{};
  std::string name{};  // a kernel's
  std::map<cudaKernelNodeAttrID, cudaKernelNodeAttrValue> attributes{};
  std::vector<std::size_t> after{};  // the nodes that it depends on
  bool is_enabled = true;
  bool is_destroyed = false;  // it keeps its index, which handles hold

  GraphNode() = default;
  explicit GraphNode(cudaGraphNodeType of_type, Work to_do = {}) : work(std::move(to_do)) {
    parameters.type = of_type;
  }
  [[nodiscard]] cudaGraphNodeType type() const { return parameters.type; }
  // Exchanges all but their places in graphs.
  void swap_content(GraphNode& other);
};

// What a conditional node tests. Its address is its handle.
struct Condition {
  unsigned int value;
  unsigned int initial;
  bool is_reset_at_launch;
};

struct Graph {
  std::vector<GraphNode> nodes;
  std::vector<std::shared_ptr<Condition>> conditions;
  std::multimap<cudaUserObject_t, Owned> user_objects;  // an entry for each reference
  cudaGraph_t original = nullptr;                       // of a clone
};

// A handle is a number that is never used twice. A node's holds its graph's and its own index.
struct Graphs {
  std::map<cudaGraph_t, Graph> by_handle;
  std::uintptr_t last = 0x100;
};

cudaGraphNode_t node_handle(cudaGraph_t graph, std::size_t index);
cudaGraph_t graph_of(cudaGraphNode_t node);
std::size_t index_of(cudaGraphNode_t node);

template <class Use>
cudaError_t with_graph(cudaGraph_t graph, Use use) {
  const Locked<Graphs> all;
  const auto found = all->by_handle.find(graph);
  return noted(found != all->by_handle.end() ? use(found->second) : cudaErrorInvalidValue);
}

template <class Use>
cudaError_t with_node(cudaGraphNode_t node, Use use) {
  return with_graph(graph_of(node), [&](Graph& graph) {
    const bool exists =
        index_of(node) < graph.nodes.size() && !graph.nodes[index_of(node)].is_destroyed;
    return exists ? use(graph.nodes[index_of(node)]) : cudaErrorInvalidValue;
  });
}

cudaError_t copy_graph(cudaGraph_t graph, Graph& copy);
// Leaves `added` as it is if it fails.
cudaError_t add_node(SONDE_CPU_NEW_NODE, GraphNode& added);
// Destroys the graphs with its last copy.
ChildGraphs own_graphs(std::vector<cudaGraph_t> graphs);

// In graph_nodes.cpp. Fills in the parameters that are results.
cudaError_t make_node(cudaGraphNodeParams* parameters, GraphNode& node);

}  // namespace sonde_cpu
