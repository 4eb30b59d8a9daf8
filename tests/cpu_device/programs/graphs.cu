#include "expect.h"

struct Amount {
  __host__ __device__ explicit Amount(int given) : value(given) {}
  __host__ __device__ Amount(const Amount& other) : value(other.value) {}
  int value;
};

__global__ void add(int* to, int amount) {
  to[threadIdx.x] += amount;
}
__global__ void add_amount(int* to, Amount amount) {
  *to += amount.value;
}
__global__ void sum(int* to, const int* a, const int* b) {
  *to = *a + *b;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  return stream;
}

cudaStream_t capturing() {
  cudaStream_t stream = new_stream();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  return stream;
}

cudaGraph_t ended(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphExec_t instantiated(cudaGraph_t graph) {
  cudaGraphExec_t exec = nullptr;
  OK(cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  return exec;
}

void run(cudaGraphExec_t exec) {
  OK(cudaGraphLaunch(exec, 0));
  OK(cudaDeviceSynchronize());
}

// Nothing in its frame outlives it.
__noinline__ void enqueue(int* data, cudaStream_t stream, int amount) {
  auto kernel = &add;
  kernel<<<1, 2, 0, stream>>>(data, amount);
  add_amount<<<1, 1, 0, stream>>>(data, Amount(10 * amount));
  void* arguments[] = {&data, &amount};
  OK(cudaLaunchKernel((void*)add, 1, 1, arguments, 0, stream));
  const cudaLaunchConfig_t config = {1, 1, 0, stream, nullptr, 0};
  OK(cudaLaunchKernelEx(&config, add, data + 1, 100L));
}

void replay() {
  int* data = managed<int>(3);
  cudaStream_t stream = capturing();
  enqueue(data, stream, 1);
  int* scratch = nullptr;
  OK(cudaMallocAsync(&scratch, sizeof(int), stream));
  OK(cudaMemcpyAsync(scratch, data, sizeof(int), cudaMemcpyDefault, stream));
  OK(cudaMemcpyAsync(data + 2, scratch, sizeof(int), cudaMemcpyDefault, stream));
  OK(cudaFreeAsync(scratch, stream));
  cudaGraph_t graph = ended(stream);
  EXPECT(data[0] == 0);
  cudaGraphExec_t exec = instantiated(graph);
  OK(cudaGraphDestroy(graph));
  run(exec);
  run(exec);
  EXPECT(data[0] == 24 && data[1] == 202 && data[2] == 24);
  OK(cudaGraphExecDestroy(exec));
}

void update() {
  int* data = managed<int>(2);
  const auto graph_for = [&](int amount, int times) {
    cudaStream_t stream = capturing();
    while (times-- > 0) enqueue(data, stream, amount);
    return ended(stream);
  };
  cudaGraphExec_t exec = instantiated(graph_for(1, 1));
  cudaGraphExecUpdateResultInfo info;
  OK(cudaGraphExecUpdate(exec, graph_for(5, 1), &info));
  run(exec);
  EXPECT(data[0] == 60);
  EXPECT(cudaGraphExecUpdate(exec, graph_for(5, 2), &info) == cudaErrorGraphExecUpdateFailure);
  EXPECT(info.result == cudaGraphExecUpdateErrorTopologyChanged);
  cudaGetLastError();
}

void fork_and_join() {
  int* data = managed<int>(3);
  cudaEvent_t event = nullptr;
  OK(cudaEventCreate(&event));
  cudaStream_t side = new_stream();
  for (const bool joins : {false, true}) {
    cudaStream_t stream = capturing();
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    add<<<1, 1, 0, stream>>>(data, 3);
    add<<<1, 1, 0, side>>>(data + 1, 4);
    OK(cudaEventRecord(event, side));
    if (joins) OK(cudaStreamWaitEvent(stream, event));
    sum<<<1, 1, 0, stream>>>(data + 2, data, data + 1);
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    EXPECT(status == (joins ? cudaSuccess : cudaErrorStreamCaptureUnjoined));
    cudaGetLastError();
    if (joins) run(instantiated(graph));
  }
  EXPECT(data[2] == 7);
}

void what_a_capture_forbids() {
  int* data = managed<int>(1);
  const auto fails = [](cudaError_t expected, auto call) {
    cudaStream_t stream = capturing();
    const cudaError_t refusal = call(stream);
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    EXPECT(refusal == expected && status == cudaErrorStreamCaptureInvalidated && !graph);
    cudaGetLastError();
  };
  fails(cudaErrorStreamCaptureUnsupported, [](auto own) { return cudaStreamSynchronize(own); });
  fails(cudaErrorStreamCaptureUnsupported, [](auto) { return cudaDeviceSynchronize(); });
  fails(cudaErrorStreamCaptureUnsupported, [&](auto) { return cudaMalloc(&data, 4); });
  fails(cudaErrorStreamCaptureImplicit, [&](auto) { return cudaMemsetAsync(data, 0, 4); });
}

void build_by_nodes(bool is_ordered) {
  int* data = managed<int>(2);
  cudaGraph_t graph = nullptr;
  OK(cudaGraphCreate(&graph, 0));
  cudaGraphNode_t fill, kernel, host;
  const cudaMemsetParams hundreds = {data, 0, 300, 4, 2, 1};
  int amount = 1;
  void* arguments[] = {&data, &amount};
  const cudaKernelNodeParams launch = {(void*)add, 1, 2, 0, arguments, nullptr};
  const cudaHostNodeParams doubling = {[](void* value) { *static_cast<int*>(value) *= 2; }, data};
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &hundreds));
  OK(cudaGraphAddKernelNode(&kernel, graph, &fill, is_ordered, &launch));
  OK(cudaGraphAddHostNode(&host, graph, &kernel, 1, &doubling));
  cudaGraphExec_t exec = instantiated(graph);
  amount = 2;
  run(exec);
  EXPECT(data[0] == 602 && data[1] == 301);
  OK(cudaGraphExecKernelNodeSetParams(exec, kernel, &launch));
  run(exec);
  EXPECT(data[0] == 604);
}

void nodes() {
  build_by_nodes(true);
}

template <size_t count>
void list(cudaGraph_t graph, cudaGraphNode_t (&nodes)[count]) {
  size_t found = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &found));
  REQUIRE(found == count);
  OK(cudaGraphGetNodes(graph, nodes, &found));
}

__global__ void scale(int* to, float factor) {
  *to *= factor;
}

void edit_captured_nodes() {
  int* data = managed<int>(2);
  cudaStream_t stream = capturing();
  OK(cudaMemsetAsync(data, 1, 1, stream));
  scale<<<1, 1, 0, stream>>>(data, 2.0);
  OK(cudaMemcpyAsync(data + 1, data, sizeof(int), cudaMemcpyDefault, stream));
  cudaGraph_t graph = ended(stream);
  cudaGraphNode_t nodes[3];
  list(graph, nodes);
  cudaMemsetParams fill;
  cudaKernelNodeParams launch;
  cudaMemcpy3DParms copy;
  OK(cudaGraphMemsetNodeGetParams(nodes[0], &fill));
  OK(cudaGraphKernelNodeGetParams(nodes[1], &launch));
  OK(cudaGraphMemcpyNodeGetParams(nodes[2], &copy));
  EXPECT(*static_cast<float*>(launch.kernelParams[1]) == 2 && copy.dstPtr.ptr == data + 1);
  float factor = 3;
  launch.kernelParams[1] = &factor;
  fill.value = 7;
  OK(cudaGraphKernelNodeSetParams(nodes[1], &launch));
  cudaGraphExec_t exec = instantiated(graph);
  OK(cudaGraphExecMemsetNodeSetParams(exec, nodes[0], &fill));
  run(exec);
  EXPECT(data[1] == 21);
  OK(cudaGraphNodeSetEnabled(exec, nodes[1], 0));
  run(exec);
  EXPECT(data[1] == 7);

  cudaGraph_t clone;
  cudaGraphNode_t twin, from[2], to[2];
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphNodeFindInClone(&twin, nodes[0], clone));
  OK(cudaGraphDestroyNode(twin));
  size_t edges = 2;
  OK(cudaGraphGetEdges(clone, from, to, nullptr, &edges));
  EXPECT(edges == 1 && from[1] == nullptr);
  EXPECT(cudaGraphAddDependencies(clone, from, to, nullptr, 1) == cudaErrorInvalidValue);
  cudaGetLastError();
  run(instantiated(clone));
  EXPECT(data[1] == 21);
}

__global__ void count_down(int* left, cudaGraphConditionalHandle goes_on) {
  cudaGraphSetConditional(goes_on, --*left > 0);
}

void conditions() {
  int* data = managed<int>(3);
  cudaStream_t inner = new_stream(), stream = capturing();
  add<<<1, 1, 0, stream>>>(data, 5);
  const auto add_conditional = [&](cudaGraphConditionalNodeType type, unsigned initial, auto body) {
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    const cudaGraphNode_t* after;
    size_t count;
    OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &after, nullptr, &count));
    cudaGraphNodeParams given = {cudaGraphNodeTypeConditional};
    OK(cudaGraphConditionalHandleCreate(&given.conditional.handle, graph, initial,
                                        cudaGraphCondAssignDefault));
    given.conditional.type = type;
    given.conditional.size = type == cudaGraphCondTypeWhile ? 1 : 2;
    cudaGraphNode_t node;
    OK(cudaGraphAddNode(&node, graph, after, nullptr, count, &given));
    OK(cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1,
                                           cudaStreamSetCaptureDependencies));
    for (unsigned branch = 0; branch < given.conditional.size; ++branch) {
      OK(cudaStreamBeginCaptureToGraph(inner, given.conditional.phGraph_out[branch], nullptr,
                                       nullptr, 0, cudaStreamCaptureModeGlobal));
      body(branch, given.conditional.handle);
      OK(cudaStreamEndCapture(inner, nullptr));
    }
  };
  add_conditional(cudaGraphCondTypeWhile, 1, [&](int, cudaGraphConditionalHandle handle) {
    add<<<1, 1, 0, inner>>>(data + 1, 10);
    count_down<<<1, 1, 0, inner>>>(data, handle);
  });
  const auto mark = [&](int branch, auto) { add<<<1, 1, 0, inner>>>(data + 2, branch ? 100 : 1); };
  add_conditional(cudaGraphCondTypeIf, 0, mark);
  add_conditional(cudaGraphCondTypeSwitch, 0, mark);
  add_conditional(cudaGraphCondTypeSwitch, 2, mark);
  cudaGraphExec_t exec = instantiated(ended(stream));
  run(exec);
  run(exec);
  EXPECT(data[0] == 0 && data[1] == 100 && data[2] == 202);
}

__device__ int symbol;

void what_a_graph_owns() {
  cudaGraph_t graph, parent;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphCreate(&parent, 0));
  cudaMemAllocNodeParams allocation = {};
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location.type = cudaMemLocationTypeDevice;
  allocation.bytesize = sizeof(int);
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  int given = 42, taken = 0, destroyed = 0;
  cudaGraphNode_t nodes[4];
  OK(cudaGraphAddMemcpyNodeToSymbol(&nodes[0], graph, nullptr, 0, symbol, &given, 4, 0,
                                    cudaMemcpyHostToDevice));
  OK(cudaGraphAddChildGraphNode(&nodes[0], parent, nullptr, 0, graph));
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphAddMemAllocNode(&nodes[1], parent, &nodes[0], 1, &allocation));
  OK(cudaGraphAddMemcpyNodeFromSymbol(&nodes[2], parent, &nodes[1], 1, allocation.dptr, symbol, 4,
                                      0, cudaMemcpyDeviceToDevice));
  OK(cudaGraphAddEventRecordNode(&nodes[3], parent, &nodes[2], 1, event));
  cudaUserObject_t object;
  OK(cudaUserObjectCreate(
      &object, &destroyed, [](void* count) { ++*static_cast<int*>(count); }, 1,
      cudaUserObjectNoDestructorSync));
  OK(cudaGraphRetainUserObject(parent, object, 1, cudaGraphUserObjectMove));
  cudaGraphExec_t exec = instantiated(parent);
  OK(cudaGraphDestroy(parent));
  // Memory that the program frees is allocated again by the next launch.
  for (; given < 44; ++given) {
    OK(cudaGraphLaunch(exec, new_stream()));
    OK(cudaEventSynchronize(event));
    OK(cudaMemcpy(&taken, allocation.dptr, sizeof taken, cudaMemcpyDeviceToHost));
    OK(cudaFree(allocation.dptr));
    EXPECT(taken == given && destroyed == 0);
  }
  OK(cudaGraphExecDestroy(exec));
  EXPECT(destroyed == 1);
}

void pools() {
  cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = 32 << 20;
  cudaMemPool_t pool;
  OK(cudaMemPoolCreate(&pool, &properties));
  OK(cudaDeviceSetMemPool(0, pool));
  void *first, *second;
  OK(cudaMallocAsync(&first, 1024, 0));
  OK(cudaMallocFromPoolAsync(&second, 512, pool, 0));
  OK(cudaFreeAsync(first, 0));
  EXPECT(cudaMallocAsync(&first, 64 << 20, 0) == cudaErrorMemoryAllocation);
  cudaGetLastError();
  unsigned long long now, most;
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &now));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most));
  EXPECT(now == 512 && most == 1536);
  OK(cudaMemPoolDestroy(pool));
  OK(cudaFreeAsync(second, 0));
  OK(cudaMallocAsync(&first, 64 << 20, 0));
  OK(cudaFreeAsync(first, 0));
}

int main(int count, char** arguments) {
  if (count > 1 && std::strcmp(arguments[1], "unordered") == 0) return build_by_nodes(false), 0;
  return run_cases(
      count, arguments,
      {CASE(replay), CASE(update), CASE(fork_and_join), CASE(what_a_capture_forbids), CASE(nodes),
       CASE(edit_captured_nodes), CASE(conditions), CASE(what_a_graph_owns), CASE(pools)});
}
