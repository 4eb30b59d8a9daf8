// Each branch of a graph runs in a stream of its own, so that a check sees a dependency that is
// missing.
#include "api/schedules.h"

#include <algorithm>
#include <utility>

#include "api/streams.h"

namespace sonde_cpu {
namespace {

// It is never changed, so a launch needs no lock.
class Schedule {
 public:
  explicit Schedule(Graph graph);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  ~Schedule();

  [[nodiscard]] bool has_cycle() const { return order_.size() < graph_.nodes.size(); }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  cudaError_t launch(cudaStream_t stream) const;

 private:
  struct Branch {
    cudaStream_t stream = nullptr;  // null for the first, which uses the launch's
    std::size_t last = 0;
  };

  Graph graph_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> branch_of_;
  std::vector<Branch> branches_;
  std::vector<cudaEvent_t> events_;  // one for each node and one for the start, if it branches
};

cudaError_t run_node(const GraphNode& node, cudaStream_t stream) {
  if (!node.is_enabled || !node.work) return cudaSuccess;
  const auto cooperative = node.attributes.find(cudaLaunchAttributeCooperative);
  const cudaKernelNodeParams& launch = node.parameters.kernel;
  if (cooperative == node.attributes.end() || cooperative->second.cooperative == 0 ||
      launch.func == nullptr)
    return node.work(stream);
  return cudaLaunchCooperativeKernel(launch.func, launch.gridDim, launch.blockDim,
                                     launch.kernelParams, launch.sharedMemBytes, stream);
}

Schedule::Schedule(Graph graph) : graph_(std::move(graph)), branch_of_(graph_.nodes.size()) {
  const std::vector<GraphNode>& nodes = graph_.nodes;
  std::vector<std::vector<std::size_t>> dependents(nodes.size());
  std::vector<std::size_t> unmet;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (const std::size_t earlier : nodes[node].after) dependents[earlier].push_back(node);
    if (unmet.emplace_back(nodes[node].after.size()) == 0) order_.push_back(node);
  }
  for (std::size_t next = 0; next < order_.size(); ++next) {
    const std::size_t node = order_[next];
    for (const std::size_t later : dependents[node]) {
      if (--unmet[later] == 0) order_.push_back(later);
    }
    const auto& after = nodes[node].after;
    const auto continued = std::ranges::find_if(
        after, [&](std::size_t earlier) { return branches_[branch_of_[earlier]].last == earlier; });
    branch_of_[node] = continued != after.end() ? branch_of_[*continued] : branches_.size();
    if (continued == after.end()) branches_.emplace_back();
    branches_[branch_of_[node]].last = node;
  }
  for (std::size_t branch = 1; branch < branches_.size(); ++branch)
    cudaStreamCreateWithFlags(&branches_[branch].stream, cudaStreamNonBlocking);
  if (branches_.size() > 1) events_.resize(nodes.size() + 1);
  for (cudaEvent_t& event : events_) cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
}

Schedule::~Schedule() {
  for (const Branch& branch : branches_) {
    if (branch.stream != nullptr && is_stream(branch.stream)) cudaStreamDestroy(branch.stream);
  }
  for (cudaEvent_t event : events_) cudaEventDestroy(event);
}

cudaError_t Schedule::launch(cudaStream_t stream) const {
  const std::vector<GraphNode>& nodes = graph_.nodes;
  for (const auto& condition : graph_.conditions) {
    if (condition->is_reset_at_launch) condition->value = condition->initial;
  }
  if (events_.empty()) {
    for (const std::size_t node : order_) {
      if (const cudaError_t error = run_node(nodes[node], stream)) return error;
    }
    return cudaSuccess;
  }
  cudaEventRecord(events_.back(), stream);
  for (const std::size_t node : order_) {
    cudaStream_t own = branch_of_[node] == 0 ? stream : branches_[branch_of_[node]].stream;
    if (nodes[node].after.empty()) cudaStreamWaitEvent(own, events_.back());
    for (const std::size_t earlier : nodes[node].after) cudaStreamWaitEvent(own, events_[earlier]);
    if (const cudaError_t error = run_node(nodes[node], own)) return error;
    cudaEventRecord(events_[node], own);
  }
  for (const Branch& branch : branches_) cudaStreamWaitEvent(stream, events_[branch.last]);
  return cudaSuccess;
}

using SchedulePtr = std::shared_ptr<const Schedule>;

cudaError_t run_conditional(const cudaConditionalNodeParams& node,
                            const std::vector<SchedulePtr>& bodies, cudaStream_t stream) {
  const unsigned int& value = reinterpret_cast<const Condition*>(node.handle)->value;
  if (node.type == cudaGraphCondTypeWhile) {
    cudaError_t error = cudaSuccess;
    while (value != 0 && error == cudaSuccess) error = bodies[0]->launch(stream);
    return error;
  }
  const unsigned int chosen = node.type == cudaGraphCondTypeSwitch ? value : value != 0 ? 0 : 1;
  return chosen < bodies.size() ? bodies[chosen]->launch(stream) : cudaSuccess;
}

// Child graphs are taken as they are now.
cudaError_t make_schedule(Graph graph, SchedulePtr& schedule) {
  for (GraphNode& node : graph.nodes) {
    if (!node.children || node.work) continue;
    std::vector<SchedulePtr> bodies;
    for (cudaGraph_t handle : *node.children) {
      Graph child;
      if (const cudaError_t error = copy_graph(handle, child)) return error;
      if (const cudaError_t error = make_schedule(child, bodies.emplace_back())) return error;
    }
    node.work = [bodies, given = node.parameters](cudaStream_t stream) {
      return given.type == cudaGraphNodeTypeGraph
                 ? bodies[0]->launch(stream)
                 : run_conditional(given.conditional, bodies, stream);
    };
  }
  schedule = std::make_shared<Schedule>(std::move(graph));
  return noted(require(!schedule->has_cycle()));
}

struct Instance {
  SchedulePtr schedule;  // null if there is no such instance
  cudaGraph_t source = nullptr;
  unsigned long long flags = 0;
};

struct Instances {
  std::map<cudaGraphExec_t, Instance> by_handle;
  std::uintptr_t last = 0x100;
};

Instance find_instance(cudaGraphExec_t exec) {
  const Locked<Instances> all;
  const auto found = all->by_handle.find(exec);
  return found != all->by_handle.end() ? found->second : Instance{};
}

// The old schedule is destroyed once the lock is released.
cudaError_t instantiate_as(cudaGraphExec_t exec, Instance instance, Graph graph) {
  if (const cudaError_t error = make_schedule(std::move(graph), instance.schedule)) return error;
  std::swap(Locked<Instances>()->by_handle[exec], instance);
  return cudaSuccess;
}

const GraphNode* find_node(const Instance& instance, cudaGraphNode_t node) {
  if (!instance.schedule || graph_of(node) != instance.source) return nullptr;
  const std::vector<GraphNode>& nodes = instance.schedule->graph().nodes;
  return index_of(node) < nodes.size() ? &nodes[index_of(node)] : nullptr;
}

}  // namespace

cudaError_t change_instantiated_node(cudaGraphExec_t exec, cudaGraphNode_t node,
                                     const std::function<cudaError_t(GraphNode&)>& change) {
  const Instance instance = find_instance(exec);
  if (find_node(instance, node) == nullptr) return noted(cudaErrorInvalidValue);
  Graph graph = instance.schedule->graph();
  if (const cudaError_t error = change(graph.nodes[index_of(node)])) return noted(error);
  return instantiate_as(exec, instance, std::move(graph));
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

// A graph's memory keeps its address from launch to launch, so no flag matters.
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* exec, cudaGraph_t graph,
                                 unsigned long long flags) {
  Graph copy;
  if (exec == nullptr || copy_graph(graph, copy) != cudaSuccess)
    return noted(cudaErrorInvalidValue);
  *exec = reinterpret_cast<cudaGraphExec_t>(++Locked<Instances>()->last);
  return instantiate_as(*exec, {nullptr, graph, flags}, std::move(copy));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* exec, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(exec, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* exec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  if (parameters == nullptr) return noted(cudaErrorInvalidValue);
  const cudaError_t error = cudaGraphInstantiate(exec, graph, parameters->flags);
  parameters->errNode_out = nullptr;
  parameters->result_out =
      error == cudaSuccess ? cudaGraphInstantiateSuccess : cudaGraphInstantiateError;
  return error;
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t exec, unsigned long long* flags) {
  const Instance instance = find_instance(exec);
  return noted(instance.schedule ? give(flags, instance.flags) : cudaErrorInvalidValue);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* info) {
  const Instance instance = find_instance(exec);
  Graph changed;
  if (!instance.schedule || info == nullptr || copy_graph(graph, changed) != cudaSuccess)
    return noted(cudaErrorInvalidValue);
  const std::vector<GraphNode>& old = instance.schedule->graph().nodes;
  *info = {};
  if (!std::ranges::equal(changed.nodes, old, {}, &GraphNode::after, &GraphNode::after)) {
    info->result = cudaGraphExecUpdateErrorTopologyChanged;
  } else if (!std::ranges::equal(changed.nodes, old, {}, &GraphNode::type, &GraphNode::type)) {
    info->result = cudaGraphExecUpdateErrorNodeTypeChanged;
  } else {
    for (std::size_t at = 0; at < old.size(); ++at)
      changed.nodes[at].is_enabled = old[at].is_enabled;
    return instantiate_as(exec, instance, std::move(changed));
  }
  return noted(cudaErrorGraphExecUpdateFailure);
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node,
                                    unsigned int is_enabled) {
  return change_instantiated_node(exec, node, [&](GraphNode& found) {
    found.is_enabled = is_enabled != 0;
    return require(found.type() <= cudaGraphNodeTypeMemset);
  });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t exec, cudaGraphNode_t node,
                                    unsigned int* is_enabled) {
  const Instance instance = find_instance(exec);
  const GraphNode* found = find_node(instance, node);
  return noted(found != nullptr ? give(is_enabled, found->is_enabled) : cudaErrorInvalidValue);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t exec, cudaStream_t stream) {
  return in_stream(stream, [&] { return require(find_instance(exec).schedule != nullptr); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
  const SchedulePtr schedule = find_instance(exec).schedule;
  return in_stream(stream, [&] {
    if (!schedule) return cudaErrorInvalidValue;
    return schedule->launch(stream);
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
  const auto entry = Locked<Instances>()->by_handle.extract(exec);
  return noted(require(!entry.empty()));
}
