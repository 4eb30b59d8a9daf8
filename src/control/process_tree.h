#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent_link/preload.h"
#include "base/child.h"
#include "base/dead_mans_switch.h"
#include "control/core_process.h"
#include "control/gdb_connector.h"
#include "control/process.h"

namespace sonde {

// The launched program and the descendants that are followed, from start to end.
class ProcessTree {
 public:
  explicit ProcessTree(SessionState& session);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  ~ProcessTree();

  ProcessId launch(const Program& asked);
  // Stops the process. Its Python descendants are taken too, if `options` say so, and run on.
  ProcessId attach(ProcessId id, const Program& options);
  // Makes a core the one process. `attach`, with any id, then brings its stop.
  void open_core(const CoreRequest& core, const std::string& gpu_core);
  [[nodiscard]] bool is_core() const { return core_.has_value(); }
  [[nodiscard]] bool is_attached() const { return is_attached_; }
  // Whether `abandon` would let the program run on.
  [[nodiscard]] bool outlives_session() const;
  // The launched program's end is still reported.
  void kill_all();
  void release_all();
  // The same as `kill_all`, but at once and in silence. An attached program is released.
  void abandon();

  // Serves the running processes until their new breakpoints are in force, so that nothing which
  // the user does next can overtake those.
  void await_breakpoints();

  [[nodiscard]] ProcessId root() const { return root_; }
  [[nodiscard]] bool root_lives() const { return members_.contains(root_); }
  [[nodiscard]] std::vector<ProcessInfo> list() const;
  // Throws if there is none.
  std::shared_ptr<Process> get(ProcessId id);
  [[nodiscard]] std::vector<std::shared_ptr<Process>> all() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Member {
    std::shared_ptr<Process> process;  // null between an exec and the next agent's first word
    Descriptor handle;
    EventLoop::Subscription end;
    Clock::time_point followed_at = Clock::now();
    int number = 0;
    bool is_rank = false;
    int idle_checks = 0;
    // What was under way at an exec, and is owed a stop by the next program.
    bool owes_step = false;
    bool owes_pause = false;

    // Null also while the process is replacing its program.
    [[nodiscard]] Process* live() const;
  };

  void use_device(std::string_view device, bool check);
  void follow(ProcessId id);
  [[nodiscard]] std::vector<ProcessId> whole_job() const;
  Process& add_process(ProcessId id);
  void start_attached(Process& process, bool after_exec, bool wants_stop);
  void attach_descendants();
  void note_fatal_status();
  void check_end(ProcessId id);
  void drop_process(ProcessId id);
  void drop_if_replaced(ProcessId id);
  void follow_execs();
  void check_backends();
  bool is_worth_staying();
  void finish_or_stay();

  // process_tree_calls.cpp
  void serve_while_waiting();
  void serve();
  void dispatch(AgentCall call);
  void resume_descendants(ProcessId caller, Clock::time_point since);
  bool admit(ProcessId id, agent::Event event);
  Member* followed_ancestor(ProcessId id);
  bool is_below_python(ProcessId id);
  void name_rank(ProcessId id, agent::Event event);

  SessionState& session_;
  GdbConnector connector_{session_};
  std::optional<CoreProcess> core_;
  Preload preload_;
  bool follows_children_ = true;
  bool released_ = false;
  bool is_killed_ = false;
  std::optional<DeadMansSwitch> dead_mans_switch_;
  bool is_attached_ = false;
  ProcessId root_ = 0;
  std::optional<ExitStatus> fatal_status_;
  // Once the launched program has ended, the session may go on for its children.
  std::optional<Exit> exit_;
  Clock::time_point ended_at_;
  bool said_it_stays_ = false;
  EventLoop::Subscription stay_timer_;
  int last_number_ = 0;
  std::map<ProcessId, Member> members_;
  EventLoop::Subscription check_timer_;
  EventLoop::Subscription exec_timer_;
  std::deque<AgentCall> calls_;
  EventLoop::Subscription call_input_;
  EventLoop::Subscription call_timer_;
};

}  // namespace sonde
