#pragma once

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

// The numbers by which the editor knows the threads, frames and variables of stopped processes. A
// number dies when its process runs and is never used again, so a stale one throws instead of
// meaning another thing.
class References {
 public:
  // Begins a new set of numbers for a stop that the editor shows from `frame`.
  void open(const FrameRef& frame) { stopped_[frame.thread.process] = {frame}; }
  void close(ProcessId process) { stopped_.erase(process); }
  void clear() { stopped_.clear(); }

  // Null while the process runs.
  [[nodiscard]] const FrameRef* shown_frame(ProcessId process) const;
  [[nodiscard]] std::vector<ProcessId> processes() const;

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
    FrameRef shown;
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
