#pragma once

#include <map>
#include <optional>

#include "breakpoints/native_hits.h"

namespace sonde {

// The user's watchpoints in one process, which must be halted. Each watches the memory that its
// expression named when it was made.
class Watchpoints {
 public:
  Watchpoints(Inferior& inferior, BreakpointTable& table, Notifier& notifier)
      : inferior_(inferior), table_(table), notifier_(notifier) {}

  void add(BreakpointId id, const BreakpointRequest& request, const FrameRef& frame);
  [[nodiscard]] bool empty() const { return watches_.empty(); }
  [[nodiscard]] bool any_removed() const;
  void drop_removed();
  // Deletes those whose frame the thread has just returned from.
  void notice_return(ThreadId thread, Address pc);
  std::optional<StopInfo> examine(const Halt& halt, NativeHits& hits);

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
    std::string type;  // in C
  };

  void expire(BreakpointId id);
  bool is_live(const Home& home);

  Inferior& inferior_;
  BreakpointTable& table_;
  Notifier& notifier_;
  std::map<BreakpointId, Watch> watches_;
};

}  // namespace sonde
