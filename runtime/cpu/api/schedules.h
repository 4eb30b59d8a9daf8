// Instantiated graphs.
#pragma once

#include "api/graphs.h"

namespace sonde_cpu {

// `node` is of the graph that was instantiated. The change counts from the next launch.
cudaError_t change_instantiated_node(cudaGraphExec_t exec, cudaGraphNode_t node,
                                     const std::function<cudaError_t(GraphNode&)>& change);

}  // namespace sonde_cpu
