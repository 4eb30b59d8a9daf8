#pragma once

#include <deque>
#include <map>
#include <memory>

#include "session/process.h"

namespace sonde {

// The launched program and the descendants that are followed, from start to end.
class ProcessTree {
 public:
  explicit ProcessTree(Context& context);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  ~ProcessTree();

  ProcessId launch(const Program& program);
  // The launched program's end is still reported.
  void kill_all();
  void release_all();
  // The same as `kill_all`, but at once and in silence.
  void abandon();

  [[nodiscard]] ProcessId root() const { return root_; }
  // Throws if there is none.
  std::shared_ptr<Process> get(ProcessId id);
  [[nodiscard]] std::vector<std::shared_ptr<Process>> all() const;

 private:
  struct Member {
    std::shared_ptr<Process> image;  // null between an exec and the next agent's first word
    Descriptor handle;
    EventLoop::Subscription end;
  };

  std::vector<std::string> environment_for(const Program& program);
  void follow(ProcessId id);
  void check_end(ProcessId id);
  void drop_image(ProcessId id);
  void collect_calls();
  void dispatch_calls();
  void dispatch(AgentCall call);

  Context& context_;
  std::string gdb_;
  std::unique_ptr<gdb::Tracer> spare_tracer_;
  Descriptor agent_file_;
  bool follows_children_ = true;
  bool released_ = false;
  ProcessId root_ = 0;
  std::optional<int> root_doom_;
  std::map<ProcessId, Member> members_;
  std::deque<AgentCall> calls_;
  EventLoop::Subscription call_input_;
  EventLoop::Subscription call_timer_;
};

}  // namespace sonde
