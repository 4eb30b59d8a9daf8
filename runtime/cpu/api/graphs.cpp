#include "api/graphs.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

namespace sonde_cpu {
namespace {

constexpr int index_bits = 28;

using Indices = std::vector<std::size_t>;

bool has_node(cudaGraph_t handle, const Graph& graph, cudaGraphNode_t node) {
  return graph_of(node) == handle && index_of(node) < graph.nodes.size() &&
         !graph.nodes[index_of(node)].is_destroyed;
}

// With no array, gives only the count.
cudaError_t give_nodes(cudaGraph_t graph, const Indices& nodes, cudaGraphNode_t* out,
                       size_t* count) {
  if (count == nullptr) return cudaErrorInvalidValue;
  if (out == nullptr) return give(count, nodes.size());
  for (size_t at = 0; at < *count; ++at)
    out[at] = at < nodes.size() ? node_handle(graph, nodes[at]) : nullptr;
  return give(count, std::min(*count, nodes.size()));
}

template <class Accepts>
cudaError_t list_nodes(cudaGraph_t handle, cudaGraphNode_t* out, size_t* count, Accepts accepts) {
  return with_graph(handle, [&](const Graph& graph) {
    Indices found;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      if (!graph.nodes[index].is_destroyed && accepts(graph.nodes[index])) found.push_back(index);
    }
    return give_nodes(handle, found, out, count);
  });
}

cudaError_t change_edges(cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                         size_t count, bool adds) {
  return with_graph(handle, [&](Graph& graph) {
    if (count > 0 && (from == nullptr || to == nullptr)) return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; ++i) {
      if (!has_node(handle, graph, from[i]) || !has_node(handle, graph, to[i]))
        return cudaErrorInvalidValue;
      Indices& after = graph.nodes[index_of(to[i])].after;
      const auto found = std::ranges::find(after, index_of(from[i]));
      if ((found == after.end()) != adds) return cudaErrorInvalidValue;
      if (adds) {
        after.push_back(index_of(from[i]));
      } else {
        after.erase(found);
      }
    }
    return cudaSuccess;
  });
}

cudaError_t add_graph(cudaGraph_t* handle, Graph& graph) {
  if (handle == nullptr) return noted(cudaErrorInvalidValue);
  const Locked<Graphs> all;
  *handle = reinterpret_cast<cudaGraph_t>(++all->last);
  all->by_handle[*handle] = std::move(graph);
  return cudaSuccess;
}

const char* label_of(cudaGraphNodeType type) {
  constexpr std::array<const char*, cudaGraphNodeTypeCount> labels = {
      "KERNEL",       "MEMCPY", "MEMSET", "HOST",      "GRAPH",    "EMPTY", "EVENT_WAIT",
      "EVENT_RECORD", "",       "",       "MEM_ALLOC", "MEM_FREE", "",      "CONDITIONAL"};
  return labels[type];
}

}  // namespace

void GraphNode::swap_content(GraphNode& other) {
  std::swap(parameters, other.parameters);
  work.swap(other.work);
  owned.swap(other.owned);
  children.swap(other.children);
  name.swap(other.name);
}

cudaGraphNode_t node_handle(cudaGraph_t graph, std::size_t index) {
  return reinterpret_cast<cudaGraphNode_t>(reinterpret_cast<std::uintptr_t>(graph) << index_bits |
                                           index);
}
cudaGraph_t graph_of(cudaGraphNode_t node) {
  return reinterpret_cast<cudaGraph_t>(reinterpret_cast<std::uintptr_t>(node) >> index_bits);
}
std::size_t index_of(cudaGraphNode_t node) {
  return reinterpret_cast<std::uintptr_t>(node) % (std::uintptr_t{1} << index_bits);
}

cudaError_t copy_graph(cudaGraph_t graph, Graph& copy) {
  return with_graph(graph, [&](const Graph& found) { return give(&copy, found); });
}

cudaError_t add_node(SONDE_CPU_NEW_NODE, GraphNode& added) {
  return with_graph(graph, [&](Graph& found) {
    if (node == nullptr || (after == nullptr && count > 0)) return cudaErrorInvalidValue;
    Indices earlier;
    for (cudaGraphNode_t each : std::span(after, count)) {
      if (!has_node(graph, found, each)) return cudaErrorInvalidValue;
      earlier.push_back(index_of(each));
    }
    found.nodes.emplace_back(std::move(added)).after = earlier;
    return give(node, node_handle(graph, found.nodes.size() - 1));
  });
}

ChildGraphs own_graphs(std::vector<cudaGraph_t> graphs) {
  return {new std::vector(std::move(graphs)), [](const std::vector<cudaGraph_t>* all) {
            for (cudaGraph_t graph : *all) cudaGraphDestroy(graph);
            delete all;
          }};
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned int flags) {
  Graph empty;
  return flags == 0 ? add_graph(graph, empty) : noted(cudaErrorInvalidValue);
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  Graph copy;
  if (const cudaError_t error = copy_graph(graph, copy)) return error;
  copy.original = graph;
  for (GraphNode& node : copy.nodes) {
    if (node.type() == cudaGraphNodeTypeConditional) return noted(cudaErrorNotSupported);
    if (!node.children) continue;
    GraphNode own;
    if (const cudaError_t error = make_node(&node.parameters, own)) return noted(error);
    node.swap_content(own);
  }
  return add_graph(clone, copy);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  const auto entry = Locked<Graphs>()->by_handle.extract(graph);
  return noted(require(!entry.empty()));
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  GraphNode old(cudaGraphNodeTypeEmpty);
  old.is_destroyed = true;
  return with_graph(graph_of(node), [&](Graph& graph) {
    if (!has_node(graph_of(node), graph, node)) return cudaErrorInvalidValue;
    std::swap(graph.nodes[index_of(node)], old);
    for (GraphNode& other : graph.nodes) std::erase(other.after, index_of(node));
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char* path, unsigned int /*flags*/) {
  Graph copy;
  if (const cudaError_t error = copy_graph(graph, copy)) return error;
  std::FILE* file = path != nullptr ? std::fopen(path, "we") : nullptr;
  if (file == nullptr) return noted(cudaErrorOperatingSystem);
  std::fputs("digraph dot {\n", file);
  for (std::size_t index = 0; index < copy.nodes.size(); ++index) {
    GraphNode& node = copy.nodes[index];
    if (node.is_destroyed) continue;
    std::erase_if(node.name, [](char letter) { return letter == '"' || letter == '\\'; });
    std::fprintf(file, "node_%zu [label=\"%s\\n%s\"];\n", index, label_of(node.type()),
                 node.name.c_str());
    for (const std::size_t earlier : node.after)
      std::fprintf(file, "node_%zu -> node_%zu;\n", earlier, index);
  }
  std::fputs("}\n", file);
  return noted(require(std::fclose(file) == 0, cudaErrorOperatingSystem));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return list_nodes(graph, nodes, count, [](const GraphNode&) { return true; });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return list_nodes(graph, nodes, count, [](const GraphNode& node) { return node.after.empty(); });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                           size_t* count) {
  return list_nodes(graph_of(node), nodes, count, [&](const GraphNode& other) {
    return std::ranges::count(other.after, index_of(node)) > 0;
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes,
                                         size_t* count) {
  return with_node(node, [&](const GraphNode& found) {
    return give_nodes(graph_of(node), found.after, nodes, count);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              size_t* count) {
  return with_graph(graph, [&](const Graph& found) {
    if (count == nullptr || (from == nullptr) != (to == nullptr)) return cudaErrorInvalidValue;
    Indices starts;
    Indices ends;
    for (std::size_t index = 0; index < found.nodes.size(); ++index) {
      starts.insert(starts.end(), found.nodes[index].after.begin(), found.nodes[index].after.end());
      ends.resize(starts.size(), index);
    }
    size_t room = *count;
    give_nodes(graph, starts, from, &room);
    return give_nodes(graph, ends, to, count);
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* found, cudaGraphNode_t node,
                                     cudaGraph_t clone) {
  return with_graph(clone, [&](const Graph& graph) {
    cudaGraphNode_t twin = node_handle(clone, index_of(node));
    const bool has_twin =
        node != nullptr && graph.original == graph_of(node) && has_node(clone, graph, twin);
    return has_twin ? give(found, twin) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, size_t count) {
  return change_edges(graph, from, to, count, true);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, size_t count) {
  return change_edges(graph, from, to, count, false);
}
