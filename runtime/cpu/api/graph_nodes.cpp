// The types of node, and their parameters. Most are made by capturing the call that they repeat.
#include <optional>

#include "api/capture.h"
#include "api/graph_memory.h"
#include "api/graphs.h"
#include "api/schedules.h"

namespace sonde_cpu {
namespace {

constexpr unsigned int most_branches = 1 << 16;

using Parameters = std::optional<cudaGraphNodeParams>;

cudaError_t fill_rows(const cudaMemsetParams& fill, cudaStream_t stream) {
  std::vector<char> row(fill.width * fill.elementSize);
  for (size_t at = 0; at < row.size(); ++at)
    row[at] = static_cast<char>(fill.value >> 8 * (at % fill.elementSize));
  for (size_t y = 0; y < fill.height; ++y) {
    char* to = static_cast<char*>(fill.dst) + y * fill.pitch;
    if (const auto error = cudaMemcpyAsync(to, row.data(), row.size(), cudaMemcpyDefault, stream))
      return error;
  }
  return cudaSuccess;
}

cudaError_t make_conditional(cudaConditionalNodeParams& parameters, GraphNode& node) {
  const unsigned int most = parameters.type == cudaGraphCondTypeIf      ? 2
                            : parameters.type == cudaGraphCondTypeWhile ? 1
                                                                        : most_branches;
  if (parameters.handle == 0 || parameters.size - 1 >= most) return cudaErrorInvalidValue;
  node = GraphNode(cudaGraphNodeTypeConditional);
  node.children = own_graphs(std::vector<cudaGraph_t>(parameters.size));
  for (cudaGraph_t& body : *node.children) cudaGraphCreate(&body, 0);
  parameters.phGraph_out = node.children->data();
  node.parameters.conditional = parameters;
  return cudaSuccess;
}

cudaError_t repeat(const cudaGraphNodeParams& given, cudaStream_t stream) {
  switch (given.type) {
    case cudaGraphNodeTypeKernel:
      if (given.kernel.extra != nullptr) return cudaErrorInvalidValue;
      return cudaLaunchKernel(given.kernel.func, given.kernel.gridDim, given.kernel.blockDim,
                              given.kernel.kernelParams, given.kernel.sharedMemBytes, stream);
    case cudaGraphNodeTypeMemcpy:
      return cudaMemcpy3DAsync(&given.memcpy.copyParams, stream);
    case cudaGraphNodeTypeHost:
      return cudaLaunchHostFunc(stream, given.host.fn, given.host.userData);
    case cudaGraphNodeTypeEventRecord:
      return cudaEventRecordWithFlags(given.eventRecord.event, stream, cudaEventRecordExternal);
    case cudaGraphNodeTypeWaitEvent:
      return cudaStreamWaitEvent(stream, given.eventWait.event, cudaEventWaitExternal);
    default:
      return cudaErrorInvalidValue;
  }
}

// The parameters of a node of `type`, which has `given` in the union.
template <class Given>
Parameters of_type(cudaGraphNodeType type, const Given* given) {
  if (given == nullptr) return std::nullopt;
  cudaGraphNodeParams parameters = {};
  parameters.type = type;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer
  __builtin_memcpy(parameters.reserved1, given, sizeof *given);
  return parameters;
}

Parameters copying(const cudaMemcpy3DParms* copy) {
  if (copy == nullptr) return std::nullopt;
  const cudaMemcpyNodeParams whole = {0, {}, *copy};
  return of_type(cudaGraphNodeTypeMemcpy, &whole);
}

Parameters copying(const void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {const_cast<void*>(from), size, size, 1};
  copy.dstPtr = {const_cast<void*>(to), size, size, 1};
  copy.extent = {size, 1, 1};
  copy.kind = kind;
  return copying(&copy);
}

cudaGraphNodeParams* address_of(Parameters&& parameters) {
  return parameters ? &*parameters : nullptr;
}

template <class Out>
cudaError_t give_parameters(cudaGraphNode_t node, cudaGraphNodeType type, Out* out,
                            size_t offset = 0) {
  return with_node(node, [&](const GraphNode& found) {
    if (found.type() != type || out == nullptr) return cudaErrorInvalidValue;
    // As on a GPU, where a library's own kernels have no address that the program could know.
    if (type == cudaGraphNodeTypeKernel && found.parameters.kernel.func == nullptr)
      return cudaErrorInvalidDeviceFunction;
    const char* given = reinterpret_cast<const char*>(found.parameters.reserved1) + offset;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer
    __builtin_memcpy(static_cast<void*>(out), given, sizeof(Out));
    return cudaSuccess;
  });
}

}  // namespace

cudaError_t make_node(cudaGraphNodeParams* parameters, GraphNode& node) {
  if (parameters == nullptr) return cudaErrorInvalidValue;
  const cudaGraphNodeParams given = *parameters;
  switch (given.type) {
    case cudaGraphNodeTypeEmpty:
      return give(&node, GraphNode(given.type));
    case cudaGraphNodeTypeMemset:
      node = GraphNode(given.type,
                       [given](cudaStream_t stream) { return fill_rows(given.memset, stream); });
      node.parameters = given;
      return require(given.memset.elementSize == 4 || given.memset.elementSize - 1 <= 1);
    case cudaGraphNodeTypeGraph:
      node = GraphNode(given.type);
      if (const auto error = cudaGraphClone(&node.parameters.graph.graph, given.graph.graph))
        return error;
      return give(&node.children, own_graphs({node.parameters.graph.graph}));
    case cudaGraphNodeTypeConditional:
      return make_conditional(parameters->conditional, node);
    case cudaGraphNodeTypeMemAlloc:
      return make_allocation_node(parameters->alloc, node);
    case cudaGraphNodeTypeMemFree:
      return make_free_node(given.free.dptr, node);
    default:
      const cudaError_t error =
          capture_one([&](cudaStream_t stream) { return repeat(given, stream); }, node);
      // A kernel's parameters point to the node's own copies of its arguments.
      if (given.type != cudaGraphNodeTypeKernel) node.parameters = given;
      return error;
  }
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaGraphAddNode(SONDE_CPU_NEW_NODE, cudaGraphNodeParams* parameters) {
  GraphNode added;
  if (const cudaError_t error = make_node(parameters, added)) return noted(error);
  return add_node(node, graph, after, count, added);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return with_node(node, [&](const GraphNode& found) { return give(type, found.type()); });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  GraphNode changed;
  if (const cudaError_t error = make_node(parameters, changed)) return noted(error);
  return with_node(node, [&](GraphNode& found) {
    if (found.type() != changed.type()) return cudaErrorInvalidValue;
    found.swap_content(changed);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  GraphNode changed;
  if (const cudaError_t error = make_node(parameters, changed)) return noted(error);
  return change_instantiated_node(exec, node, [&](GraphNode& found) {
    if (found.type() != changed.type()) return cudaErrorInvalidValue;
    found.swap_content(changed);
    return cudaSuccess;
  });
}

#define SONDE_CPU_DEFINE(add, set, set_in_exec, parameters, ...)                     \
  cudaError_t add(SONDE_CPU_NEW_NODE, __VA_ARGS__) {                                 \
    return cudaGraphAddNode(node, graph, after, count, address_of(parameters));      \
  }                                                                                  \
  cudaError_t set(cudaGraphNode_t node, __VA_ARGS__) {                               \
    return cudaGraphNodeSetParams(node, address_of(parameters));                     \
  }                                                                                  \
  cudaError_t set_in_exec(cudaGraphExec_t exec, cudaGraphNode_t node, __VA_ARGS__) { \
    return cudaGraphExecNodeSetParams(exec, node, address_of(parameters));           \
  }
SONDE_CPU_DEFINE(cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams,
                 cudaGraphExecKernelNodeSetParams, of_type(cudaGraphNodeTypeKernel, launch),
                 const cudaKernelNodeParams* launch)
SONDE_CPU_DEFINE(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams,
                 cudaGraphExecMemcpyNodeSetParams, copying(copy), const cudaMemcpy3DParms* copy)
SONDE_CPU_DEFINE(cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D,
                 cudaGraphExecMemcpyNodeSetParams1D, copying(to, from, size, kind), void* to,
                 const void* from, size_t size, cudaMemcpyKind kind)
SONDE_CPU_DEFINE(cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
                 cudaGraphExecMemcpyNodeSetParamsToSymbol,
                 copying(static_cast<const char*>(symbol) + offset, from, size, kind),
                 const void* symbol, const void* from, size_t size, size_t offset,
                 cudaMemcpyKind kind)
SONDE_CPU_DEFINE(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
                 cudaGraphExecMemcpyNodeSetParamsFromSymbol,
                 copying(to, static_cast<const char*>(symbol) + offset, size, kind), void* to,
                 const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind)
SONDE_CPU_DEFINE(cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams,
                 cudaGraphExecMemsetNodeSetParams, of_type(cudaGraphNodeTypeMemset, fill),
                 const cudaMemsetParams* fill)
SONDE_CPU_DEFINE(cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams,
                 of_type(cudaGraphNodeTypeHost, call), const cudaHostNodeParams* call)
SONDE_CPU_DEFINE(cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent,
                 cudaGraphExecEventRecordNodeSetEvent,
                 of_type(cudaGraphNodeTypeEventRecord, &event), cudaEvent_t event)
SONDE_CPU_DEFINE(cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent,
                 cudaGraphExecEventWaitNodeSetEvent, of_type(cudaGraphNodeTypeWaitEvent, &event),
                 cudaEvent_t event)
#undef SONDE_CPU_DEFINE

cudaError_t cudaGraphAddEmptyNode(SONDE_CPU_NEW_NODE) {
  GraphNode empty(cudaGraphNodeTypeEmpty);
  return add_node(node, graph, after, count, empty);
}

cudaError_t cudaGraphAddChildGraphNode(SONDE_CPU_NEW_NODE, cudaGraph_t child) {
  return cudaGraphAddNode(node, graph, after, count,
                          address_of(of_type(cudaGraphNodeTypeGraph, &child)));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return cudaGraphExecNodeSetParams(exec, node,
                                    address_of(of_type(cudaGraphNodeTypeGraph, &child)));
}

cudaError_t cudaGraphAddMemAllocNode(SONDE_CPU_NEW_NODE, cudaMemAllocNodeParams* allocation) {
  GraphNode added;
  const cudaError_t error =
      allocation != nullptr ? make_allocation_node(*allocation, added) : cudaErrorInvalidValue;
  return error != cudaSuccess ? noted(error) : add_node(node, graph, after, count, added);
}

cudaError_t cudaGraphAddMemFreeNode(SONDE_CPU_NEW_NODE, void* pointer) {
  return cudaGraphAddNode(node, graph, after, count,
                          address_of(of_type(cudaGraphNodeTypeMemFree, &pointer)));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* launch) {
  return give_parameters(node, cudaGraphNodeTypeKernel, launch);
}
cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* copy) {
  return give_parameters(node, cudaGraphNodeTypeMemcpy, copy,
                         offsetof(cudaMemcpyNodeParams, copyParams));
}
cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* fill) {
  return give_parameters(node, cudaGraphNodeTypeMemset, fill);
}
cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* call) {
  return give_parameters(node, cudaGraphNodeTypeHost, call);
}
cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* child) {
  return give_parameters(node, cudaGraphNodeTypeGraph, child);
}
cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return give_parameters(node, cudaGraphNodeTypeEventRecord, event);
}
cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return give_parameters(node, cudaGraphNodeTypeWaitEvent, event);
}
cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                           cudaMemAllocNodeParams* allocation) {
  return give_parameters(node, cudaGraphNodeTypeMemAlloc, allocation);
}
cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* pointer) {
  return give_parameters(node, cudaGraphNodeTypeMemFree, static_cast<void**>(pointer));
}

// All but `cooperative` are hints, which only read back.
cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID attribute,
                                            const cudaKernelNodeAttrValue* value) {
  return with_node(node, [&](GraphNode& found) {
    if (found.type() != cudaGraphNodeTypeKernel || value == nullptr) return cudaErrorInvalidValue;
    return give(&found.attributes[attribute], *value);
  });
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID attribute,
                                            cudaKernelNodeAttrValue* value) {
  return with_node(node, [&](GraphNode& found) {
    if (found.type() != cudaGraphNodeTypeKernel) return cudaErrorInvalidValue;
    return give(value, found.attributes[attribute]);
  });
}
