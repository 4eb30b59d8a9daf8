// The members that have joined a front end: their links, their processes and their events.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "breakpoints/breakpoint_table.h"
#include "hangs/hang_watch.h"
#include "join/link.h"
#include "join/protocol.h"

namespace sonde::join {

class PeerRegistry {
 public:
  struct Peer {
    Link link;
    std::string host;                    // empty until it has been welcomed
    std::string name;                    // of its rank or its program, for when that has gone
    std::map<ProcessId, ProcessId> ids;  // from its host's to the front end's
    Serial awaited = 0;
    std::optional<std::string> answer;
    std::optional<Exit> exit;
    std::optional<Stall> stall;
    EventLoop::Subscription input;
    EventLoop::Subscription greeting_timer;
  };
  using PeerPtr = std::shared_ptr<Peer>;
  struct Entry {
    ProcessInfo info;
    PeerPtr peer;
  };

  // The system's ids end here, so those that the front end gives can't be taken for them.
  static constexpr ProcessId first_id = 1 << 22;

  PeerRegistry(EventLoop& loop, Listener& listener, BreakpointTable& table,
               const std::string& address);

  // Begins to let members in. They debug their programs as `options` says.
  void open(const Program& options);
  // Called when the last member has left, with the status of the first that failed.
  std::function<void(Exit)> on_empty;
  void notify(std::function<void(Listener&)> event);
  [[nodiscard]] bool empty() const { return members_.empty(); }

  [[nodiscard]] const std::map<ProcessId, Entry>& processes() const { return processes_; }
  // Throws if there is none.
  Entry& entry(ProcessId id);

  void broadcast(const std::string& message);
  // Sends `kind`, a serial and `rest`, and waits for the result. Throws what the member threw.
  std::string ask(const PeerPtr& peer, Kind kind, const std::string& rest, bool may_take_long);
  void cancel() noexcept { cancelled_ = true; }
  std::string call_for_new_members;  // sent to each as it joins
  // When every member has been stuck for this long, a process is stopped for a hang.
  std::optional<std::chrono::milliseconds> hang_limit;
  bool quitting = false;  // the user has quit, so the members' exits are not reported

 private:
  void accept_all();
  void take_messages(const PeerPtr& peer);
  void welcome(const PeerPtr& peer, Reader& reader);
  void handle_message(const PeerPtr& peer, const std::string& message);
  void take_processes(const PeerPtr& peer, std::vector<ProcessInfo> list);
  void take_binding(const Breakpoint& breakpoint);
  void take_stall(const PeerPtr& peer, std::optional<Stall> stall);
  void report_hang();
  void notify_once(void (Listener::*say)(const std::string&), const std::string& message);
  void drop(const PeerPtr& peer);

  EventLoop& loop_;
  Listener& listener_;
  BreakpointTable& table_;
  Credentials credentials_;
  Descriptor socket_;
  EventLoop::Subscription arrivals_;
  Program options_;
  std::set<PeerPtr> unauthenticated_;
  std::set<PeerPtr> members_;
  std::map<ProcessId, Entry> processes_;
  int last_number_ = 0;
  Serial last_serial_ = 0;
  Exit worst_exit_;
  std::size_t stalled_ = 0;   // members
  std::optional<Hang> hang_;  // until its pause has come
  std::set<std::string> just_said_;
  EventLoop::Subscription forget_timer_;
  std::atomic<bool> cancelled_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace sonde::join
