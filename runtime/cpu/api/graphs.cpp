// Graphs and their launches. Each branch runs in a stream of its own, so that a check sees a
// dependency that is missing.
#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "api/capture.h"
#include "api/streams.h"
#include "engine/locked.h"

namespace sonde_cpu {
namespace {

// A handle is a number that is never used twice. A node's holds its graph's and its own index.
constexpr int index_bits = 28;

// An instantiated graph. It is never changed, so a launch needs no lock.
class Schedule {
 public:
  Schedule(GraphNodes nodes, cudaGraph_t source);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  ~Schedule();

  [[nodiscard]] bool has_cycle() const { return order_.size() < nodes_.size(); }
  [[nodiscard]] const GraphNodes& nodes() const { return nodes_; }
  [[nodiscard]] cudaGraph_t source() const { return source_; }
  cudaError_t launch(cudaStream_t stream) const;

 private:
  struct Branch {
    cudaStream_t stream = nullptr;  // null for the first, which uses the launch's
    std::size_t last = 0;
  };

  GraphNodes nodes_;
  cudaGraph_t source_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> branch_of_;
  std::vector<Branch> branches_;
  std::vector<cudaEvent_t> events_;  // one for each node and one for the start, if it branches
};

Schedule::Schedule(GraphNodes nodes, cudaGraph_t source)
    : nodes_(std::move(nodes)), source_(source), branch_of_(nodes_.size()) {
  std::vector<std::vector<std::size_t>> dependents(nodes_.size());
  std::vector<std::size_t> unmet;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (const std::size_t earlier : nodes_[node].after) dependents[earlier].push_back(node);
    if (unmet.emplace_back(nodes_[node].after.size()) == 0) order_.push_back(node);
  }
  for (std::size_t next = 0; next < order_.size(); ++next) {
    const std::size_t node = order_[next];
    for (const std::size_t later : dependents[node]) {
      if (--unmet[later] == 0) order_.push_back(later);
    }
    const auto& after = nodes_[node].after;
    const auto continued = std::ranges::find_if(
        after, [&](std::size_t earlier) { return branches_[branch_of_[earlier]].last == earlier; });
    branch_of_[node] = continued != after.end() ? branch_of_[*continued] : branches_.size();
    if (continued == after.end()) branches_.emplace_back();
    branches_[branch_of_[node]].last = node;
  }
  for (std::size_t branch = 1; branch < branches_.size(); ++branch)
    cudaStreamCreateWithFlags(&branches_[branch].stream, cudaStreamNonBlocking);
  if (branches_.size() > 1) events_.resize(nodes_.size() + 1);
  for (cudaEvent_t& event : events_) cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
}

Schedule::~Schedule() {
  for (const Branch& branch : branches_) {
    if (branch.stream != nullptr && is_stream(branch.stream)) cudaStreamDestroy(branch.stream);
  }
  for (cudaEvent_t event : events_) cudaEventDestroy(event);
}

cudaError_t Schedule::launch(cudaStream_t stream) const {
  if (events_.empty()) {
    for (const std::size_t node : order_) {
      if (const cudaError_t error = nodes_[node].work(stream)) return error;
    }
    return cudaSuccess;
  }
  cudaEventRecord(events_.back(), stream);
  for (const std::size_t node : order_) {
    cudaStream_t own = branch_of_[node] == 0 ? stream : branches_[branch_of_[node]].stream;
    if (nodes_[node].after.empty()) cudaStreamWaitEvent(own, events_.back());
    for (const std::size_t earlier : nodes_[node].after) cudaStreamWaitEvent(own, events_[earlier]);
    if (const cudaError_t error = nodes_[node].work(own)) return error;
    cudaEventRecord(events_[node], own);
  }
  for (const Branch& branch : branches_) cudaStreamWaitEvent(stream, events_[branch.last]);
  return cudaSuccess;
}

using SchedulePtr = std::shared_ptr<const Schedule>;

struct Graphs {
  std::map<cudaGraph_t, GraphNodes> graphs;
  std::map<cudaGraphExec_t, SchedulePtr> schedules;
  std::uintptr_t last = 0x100;
};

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

template <class Use>
cudaError_t with_graph(cudaGraph_t graph, Use use) {
  const Locked<Graphs> all;
  const auto found = all->graphs.find(graph);
  return noted(found != all->graphs.end() ? use(found->second) : cudaErrorInvalidValue);
}

template <class Use>
cudaError_t with_node(cudaGraphNode_t node, Use use) {
  return with_graph(graph_of(node), [&](GraphNodes& nodes) {
    return index_of(node) < nodes.size() ? use(nodes[index_of(node)]) : cudaErrorInvalidValue;
  });
}

cudaError_t copy_nodes(cudaGraph_t graph, GraphNodes& copy) {
  return with_graph(graph, [&](const GraphNodes& nodes) { return give(&copy, nodes); });
}

cudaError_t instantiate(cudaGraph_t graph, SchedulePtr& schedule) {
  GraphNodes nodes;
  if (const cudaError_t error = copy_nodes(graph, nodes)) return error;
  schedule = std::make_shared<Schedule>(std::move(nodes), graph);
  return noted(require(!schedule->has_cycle()));
}

SchedulePtr find_schedule(cudaGraphExec_t exec) {
  const Locked<Graphs> all;
  const auto found = all->schedules.find(exec);
  return found != all->schedules.end() ? found->second : nullptr;
}

// The old one is destroyed once the lock is released.
void replace_schedule(cudaGraphExec_t exec, SchedulePtr schedule) {
  Locked<Graphs>()->schedules[exec].swap(schedule);
}

cudaError_t add_node(SONDE_CPU_NEW_NODE, GraphNode added) {
  return with_graph(graph, [&](GraphNodes& nodes) {
    if (node == nullptr || (after == nullptr && count > 0)) return cudaErrorInvalidValue;
    for (std::size_t i = 0; i < count; ++i) {
      if (graph_of(after[i]) != graph || index_of(after[i]) >= nodes.size())
        return cudaErrorInvalidValue;
      added.after.push_back(index_of(after[i]));
    }
    nodes.push_back(std::move(added));
    return give(node, node_handle(graph, nodes.size() - 1));
  });
}

cudaError_t add_call(SONDE_CPU_NEW_NODE, const Work& call) {
  GraphNode added;
  if (const cudaError_t error = capture_one(call, added)) return noted(error);
  return add_node(node, graph, after, count, std::move(added));
}

Work launching(const cudaKernelNodeParams* launch) {
  return [launch](cudaStream_t stream) {
    if (launch == nullptr || launch->extra != nullptr) return cudaErrorInvalidValue;
    return cudaLaunchKernel(launch->func, launch->gridDim, launch->blockDim, launch->kernelParams,
                            launch->sharedMemBytes, stream);
  };
}

cudaError_t list_nodes(cudaGraph_t graph, cudaGraphNode_t* out, size_t* count, bool only_roots) {
  return with_graph(graph, [&](const GraphNodes& nodes) {
    if (count == nullptr) return cudaErrorInvalidValue;
    if (out != nullptr) std::fill_n(out, *count, nullptr);
    size_t found = 0;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      if (only_roots && !nodes[index].after.empty()) continue;
      if (out != nullptr && found == *count) break;
      if (out != nullptr) out[found] = node_handle(graph, index);
      ++found;
    }
    return give(count, found);
  });
}

}  // namespace

cudaGraph_t add_graph(GraphNodes nodes) {
  const Locked<Graphs> all;
  auto* graph = reinterpret_cast<cudaGraph_t>(++all->last);
  all->graphs[graph] = std::move(nodes);
  return graph;
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned int flags) {
  return noted(graph != nullptr && flags == 0 ? give(graph, add_graph({})) : cudaErrorInvalidValue);
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  GraphNodes nodes;
  if (const cudaError_t error = copy_nodes(graph, nodes)) return error;
  return noted(give(clone, add_graph(std::move(nodes))));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  const auto entry = Locked<Graphs>()->graphs.extract(graph);
  return noted(require(!entry.empty()));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return list_nodes(graph, nodes, count, false);
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return list_nodes(graph, nodes, count, true);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return with_node(node, [&](const GraphNode& found) { return give(type, found.type); });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, size_t count) {
  return with_graph(graph, [&](GraphNodes& nodes) {
    if (count > 0 && (from == nullptr || to == nullptr)) return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; ++i) {
      if (graph_of(from[i]) != graph || graph_of(to[i]) != graph ||
          std::max(index_of(from[i]), index_of(to[i])) >= nodes.size())
        return cudaErrorInvalidValue;
      nodes[index_of(to[i])].after.push_back(index_of(from[i]));
    }
    return cudaSuccess;
  });
}

cudaError_t cudaGraphAddEmptyNode(SONDE_CPU_NEW_NODE) {
  return add_node(node, graph, after, count,
                  {cudaGraphNodeTypeEmpty, [](cudaStream_t) { return cudaSuccess; }});
}

cudaError_t cudaGraphAddKernelNode(SONDE_CPU_NEW_NODE, const cudaKernelNodeParams* launch) {
  return add_call(node, graph, after, count, launching(launch));
}

cudaError_t cudaGraphAddMemcpyNode(SONDE_CPU_NEW_NODE, const cudaMemcpy3DParms* copy) {
  return add_call(node, graph, after, count,
                  [&](cudaStream_t stream) { return cudaMemcpy3DAsync(copy, stream); });
}

cudaError_t cudaGraphAddMemcpyNode1D(SONDE_CPU_NEW_NODE, void* to, const void* from, size_t size,
                                     cudaMemcpyKind kind) {
  return add_call(node, graph, after, count, [&](cudaStream_t stream) {
    return cudaMemcpyAsync(to, from, size, kind, stream);
  });
}

cudaError_t cudaGraphAddMemsetNode(SONDE_CPU_NEW_NODE, const cudaMemsetParams* fill) {
  if (fill == nullptr || (fill->elementSize != 4 && fill->elementSize - 1 > 1))
    return noted(cudaErrorInvalidValue);
  const auto work = [fill = *fill](cudaStream_t stream) {
    std::vector<char> row(fill.width * fill.elementSize);
    for (size_t at = 0; at < row.size(); ++at)
      row[at] = static_cast<char>(fill.value >> 8 * (at % fill.elementSize));
    for (size_t y = 0; y < fill.height; ++y) {
      char* to = static_cast<char*>(fill.dst) + y * fill.pitch;
      if (const auto error = cudaMemcpyAsync(to, row.data(), row.size(), cudaMemcpyDefault, stream))
        return error;
    }
    return cudaSuccess;
  };
  return add_node(node, graph, after, count, {cudaGraphNodeTypeMemset, work});
}

cudaError_t cudaGraphAddHostNode(SONDE_CPU_NEW_NODE, const cudaHostNodeParams* call) {
  if (call == nullptr) return noted(cudaErrorInvalidValue);
  return add_call(node, graph, after, count, [&](cudaStream_t stream) {
    return cudaLaunchHostFunc(stream, call->fn, call->userData);
  });
}

cudaError_t cudaGraphAddChildGraphNode(SONDE_CPU_NEW_NODE, cudaGraph_t child) {
  SchedulePtr schedule;
  if (const cudaError_t error = instantiate(child, schedule)) return error;
  return add_node(node, graph, after, count,
                  {cudaGraphNodeTypeGraph,
                   [schedule](cudaStream_t stream) { return schedule->launch(stream); }});
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* launch) {
  GraphNode changed;
  if (const cudaError_t error = capture_one(launching(launch), changed)) return noted(error);
  return with_node(node, [&](GraphNode& found) {
    return found.type == changed.type ? give(&found.work, changed.work) : cudaErrorInvalidValue;
  });
}

// Memory that a graph does not free keeps its address from launch to launch, so no flag matters.
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* exec, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  if (exec == nullptr) return noted(cudaErrorInvalidValue);
  SchedulePtr schedule;
  if (const cudaError_t error = instantiate(graph, schedule)) return error;
  *exec = reinterpret_cast<cudaGraphExec_t>(++Locked<Graphs>()->last);
  replace_schedule(*exec, schedule);
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* exec, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(exec, graph, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* info) {
  const SchedulePtr old = find_schedule(exec);
  GraphNodes nodes;
  if (!old || info == nullptr || copy_nodes(graph, nodes) != cudaSuccess)
    return noted(cudaErrorInvalidValue);
  *info = {};
  if (!std::ranges::equal(nodes, old->nodes(), {}, &GraphNode::after, &GraphNode::after)) {
    info->result = cudaGraphExecUpdateErrorTopologyChanged;
  } else if (!std::ranges::equal(nodes, old->nodes(), {}, &GraphNode::type, &GraphNode::type)) {
    info->result = cudaGraphExecUpdateErrorNodeTypeChanged;
  } else {
    replace_schedule(exec, std::make_shared<Schedule>(std::move(nodes), old->source()));
    return cudaSuccess;
  }
  return noted(cudaErrorGraphExecUpdateFailure);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* launch) {
  const SchedulePtr old = find_schedule(exec);
  if (!old || graph_of(node) != old->source() || index_of(node) >= old->nodes().size() ||
      old->nodes()[index_of(node)].type != cudaGraphNodeTypeKernel)
    return noted(cudaErrorInvalidValue);
  GraphNode changed;
  if (const cudaError_t error = capture_one(launching(launch), changed)) return noted(error);
  GraphNodes nodes = old->nodes();
  nodes[index_of(node)].work = changed.work;
  replace_schedule(exec, std::make_shared<Schedule>(std::move(nodes), old->source()));
  return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t exec, cudaStream_t stream) {
  return in_stream(stream, [&] { return require(find_schedule(exec) != nullptr); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
  const SchedulePtr schedule = find_schedule(exec);
  return in_stream(stream, [&] {
    if (!schedule) return cudaErrorInvalidValue;
    return schedule->launch(stream);
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
  const auto entry = Locked<Graphs>()->schedules.extract(exec);
  return noted(require(!entry.empty()));
}
