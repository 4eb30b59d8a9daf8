#pragma once

#include <map>
#include <optional>

#include "breakpoints/native_hits.h"
#include "inspect/inspector.h"

namespace sonde {

// The user's watchpoints in one process, which must be halted. Each watches the memory that its
// expression named when it was made, or has the agent compare a Python value at each line.
class Watchpoints {
 public:
  Watchpoints(Inferior& inferior, Inspector& inspector, BreakpointTable& table,
              BreakpointPolicy& policy, Notifier& notifier)
      : inferior_(inferior),
        inspector_(inspector),
        table_(table),
        policy_(policy),
        notifier_(notifier) {}

  void add(BreakpointId id, const BreakpointRequest& request, const FrameRef& frame);
  [[nodiscard]] bool empty() const { return watches_.empty(); }
  [[nodiscard]] bool any_removed() const;
  void drop_removed();
  // Deletes those whose frame the thread has just returned from.
  void notice_return(ThreadId thread, Address pc);
  std::optional<StopInfo> examine(const Halt& halt, NativeHits& hits);
  // For a thread that has reached a Python line.
  std::optional<StopInfo> examine(const agent::Request& request);

  // For the replay of a launch.
  struct Place {
    BreakpointId id = 0;
    AddressRange bytes{};
    WatchAccess access = WatchAccess::write;
    std::optional<KernelThread> owner;  // of a local variable
  };
  void set_enabled(bool enabled);
  [[nodiscard]] std::vector<Place> places() const;
  // Nothing if the variable's frame is not live.
  std::optional<std::string> value_now(BreakpointId id, const ThreadRef& thread);

 private:
  // The frame that a watched variable lives in.
  struct Home {
    ThreadRef thread;
    Address cfa = 0;
    Address return_address = 0;
  };
  struct Watch {
    int number = 0;
    std::optional<Home> home;
    AddressRange bytes{};
    std::string type;         // in C
    bool is_pythons = false;  // an array's element or a reference count
    bool is_reference_count = false;
    // For an element: a weak reference's pointer to the array, and its value while that lives.
    Address owner_slot = 0;
    Address owner = 0;
  };

  // python_watchpoints.cpp
  void add_in_python(BreakpointId id, const BreakpointRequest& request, const FrameRef& frame);
  void follow_array(Watch& watch, const FrameRef& frame, const std::string& element);
  std::optional<StopInfo> examine_in_python(BreakpointId id, const Watch& watch, const Halt& halt);

  static int require_register(const std::optional<int>& number, const std::string& expression);
  std::optional<Home> home_of(Address address, const ThreadRef& thread);
  void expire(BreakpointId id);
  bool is_live(const Home& home);

  Inferior& inferior_;
  Inspector& inspector_;
  BreakpointTable& table_;
  BreakpointPolicy& policy_;
  Notifier& notifier_;
  std::map<BreakpointId, Watch> watches_;
};

}  // namespace sonde
