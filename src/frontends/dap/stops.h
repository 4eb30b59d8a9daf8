#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "session/session.h"

namespace sonde::dap {

// What a variablesReference stands for.
struct Container {
  enum class Kind { locals, globals, registers, value };
  Kind kind = Kind::value;
  int frame_id = 0;
  Value value;
  std::size_t first = 0;  // of the children, for the rest of a long list
  // For each name that the editor was shown, what to assign to or watch.
  std::map<std::string, std::string> expressions;
};

struct NumberedFrame {
  int id = 0;
  FrameRef place;
  Frame frame;
};

struct NumberedStack {
  ThreadRef thread;
  std::vector<Frame> frames;  // hidden ones too
  int first_id = 0;           // the frames' ids follow each other
};

// The stopped processes, and the numbers by which the editor knows their parts. A number dies when
// its process runs and is never used again, so a stale one throws instead of meaning another thing.
class Stops {
 public:
  void note(const Stop& stop);
  void forget(ProcessId process);
  void forget_all() { stopped_.clear(); }

  // Null while it runs.
  [[nodiscard]] const Stop* of(ProcessId process) const;
  [[nodiscard]] std::vector<ProcessId> processes() const;
  // The newest stop that still holds, if any: in the processes that count, or in all.
  [[nodiscard]] const Stop* latest(const std::function<bool(ProcessId)>& counts = {}) const;

  // A host thread goes by its own id, and stands for the kernel thread that it runs. Any other
  // kernel thread gets a number here.
  int number_warp(const ThreadRef& thread);
  // The process may be running.
  [[nodiscard]] ThreadRef find_thread(Session& session, int id) const;
  // The process must be stopped.
  [[nodiscard]] const NumberedStack& stack(Session& session, int thread_id);
  // The frame that the editor shows first, and that steps start from.
  [[nodiscard]] std::size_t top_of(const NumberedStack& stack) const;
  [[nodiscard]] NumberedFrame top(Session& session, int thread_id);

  [[nodiscard]] NumberedFrame frame(int id) const;
  // Among the stacks that the editor has seen.
  [[nodiscard]] std::optional<FrameRef> python_frame_in(const std::string& file) const;

  int add(Container container);
  [[nodiscard]] Container& container(int reference);

 private:
  struct Stopped {
    Stop stop;
    int serial = 0;
    std::map<int, ThreadRef> warps;
    std::map<int, NumberedStack> stacks;  // by thread id
    std::map<int, Container> containers;
  };

  Stopped& require(ProcessId process);

  std::map<ProcessId, Stopped> stopped_;
  int next_id_ = 1;
};

Error still_running();
bool same_kernel_thread(const ThreadRef& a, const ThreadRef& b);

}  // namespace sonde::dap
