// Stands in for PyTorch's autograd engine, which runs a GPU's backward pass on another thread.
#include <thread>

namespace torch::autograd {

thread_local int task = -1;

int get_current_graph_task_id() {
  return task;
}

extern "C" void run_backward(void (*launch)(long), long stride) {
  static int tasks = 0;
  std::thread([=] {
    task = tasks++;
    launch(stride);
  }).join();
}

}  // namespace torch::autograd
