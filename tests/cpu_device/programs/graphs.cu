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

int main(int count, char** arguments) {
  if (count > 1 && std::strcmp(arguments[1], "unordered") == 0) return build_by_nodes(false), 0;
  return run_cases(
      count, arguments,
      {CASE(replay), CASE(update), CASE(fork_and_join), CASE(what_a_capture_forbids), CASE(nodes)});
}
