// A block's threads run in one order, whether the runtime takes its quick way through barriers and
// shared accesses or keeps full books. Each seed makes a kernel, which logs who runs after what.
#include <random>

#include "expect.h"

enum Action {
  barrier,
  store,
  load,
  load_twice,
  load_volatile,
  either,
  leave,
  shuffle,
  poll,
  actions
};

// The threads from `first` up to `end` take it, or all if it is a barrier or a shuffle.
struct Step {
  int action, first, end;
};

constexpr int step_count = 12;
constexpr int most_threads = 160;
constexpr int log_size = 1 + 2 * step_count * most_threads;

__global__ void follow(const Step* steps, Step early, bool keeps_books, int* log, void** frames) {
  __shared__ int cells[most_threads];
  const int t = threadIdx.y * blockDim.x + threadIdx.x;
  int next = (t + 1) % (blockDim.x * blockDim.y);
  if (next >= early.first && next < early.end) next = t;  // that cell is never written
  log += blockIdx.x * log_size;
  frames[t] = __builtin_frame_address(0);  // a replay must write the same
  if (t >= early.first && t < early.end) return;
  cells[t] = t;
  // A vote at a barrier is not part of the quick way.
  keeps_books ? (void)__syncthreads_or(0) : __syncthreads();
  int value = t;
  for (const Step* step = steps; step < steps + step_count; ++step) {
    const int action = step->action;
    if (action == barrier) __syncthreads();
    if (action == shuffle) value += __shfl_xor_sync(~0U, value, 1);
    if (t < step->first || t >= step->end) continue;
    if (action == leave) return;
    if (action == store) cells[t] = value % 1000 + 1;
    if (action == load) value += cells[next];
    if (action == load_twice) value += cells[t] + cells[next];
    if (action == load_volatile) value += static_cast<volatile int*>(cells)[next];
    if (action == either) t % 2 != 0 ? cells[next] = t : value += cells[t];
    if (action == poll) __nanosleep(0);
    log[++log[0]] = t;
    log[++log[0]] = value;
  }
}

int main() {
  constexpr int blocks = 3;
  Step* steps = managed<Step>(step_count);
  int* logs[] = {managed<int>(blocks * log_size), managed<int>(blocks * log_size)};
  void** frames = managed<void*>(most_threads);
  for (int seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const dim3 block(2 + random() % (most_threads / 2 - 1), 1 + random() % 2);
    const int size = block.x * block.y;
    for (Step* step = steps; step < steps + step_count; ++step) {
      const int action = random() % (random() % 4 == 0 ? actions : either);
      *step = {action, random() % 2 == 0 ? 0 : int(random() % size),
               random() % 2 == 0 ? size : int(random() % size)};
    }
    Step early = {leave, random() % 2 == 0 ? 0 : int(random() % size), 0};
    if (seed % 3 == 0) early.end = int(random() % size);
    for (const bool keeps_books : {true, false}) {
      OK(cudaMemset(logs[keeps_books], 0, blocks * log_size * sizeof(int)));
      follow<<<blocks, block>>>(steps, early, keeps_books, logs[keeps_books], frames);
    }
    OK(cudaDeviceSynchronize());  // @launched
    if (std::memcmp(logs[0], logs[1], blocks * log_size * sizeof(int)) == 0) continue;
    std::printf("seed %d differs\n", seed);
    return 1;
  }
  std::printf("passed\n");
}
