#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/event_loop.h"
#include "session/session.h"

namespace sonde {

// What the sessions on a host's core and on a GPU's have in common: nothing can run or change.
class ReadOnlySession : public Session {
 public:
  explicit ReadOnlySession(EventLoop& loop) : loop_(loop) {}

  void detach() override { terminate(); }

  void resume(ProcessId /*process*/) override { refuse(); }

  ProcessId launch(const Program& /*program*/) override { refuse(); }
  void send_signal(ProcessId /*process*/, int /*signal*/) override { refuse(); }
  Breakpoint add_breakpoint(const BreakpointRequest& /*request*/,
                            const std::optional<FrameRef>& /*frame*/) override {
    refuse();
  }
  Breakpoint change_breakpoint(BreakpointId /*id*/, const BreakpointRequest& /*request*/) override {
    refuse();
  }
  void remove_breakpoint(BreakpointId /*id*/) override { refuse(); }
  void step(const FrameRef& /*frame*/, StepKind /*kind*/, int /*line*/) override { refuse(); }
  void step_into(const FrameRef& /*frame*/, const std::string& /*function*/) override { refuse(); }
  Value assign(const FrameRef& /*frame*/, const std::string& /*target*/,
               const std::string& /*expression*/) override {
    refuse();
  }
  void write_memory(ProcessId /*process*/, Address /*address*/,
                    std::string_view /*bytes*/) override {
    refuse();
  }
  ThreadRef focus(const ThreadRef& /*from*/, Coordinates /*block*/,
                  Coordinates /*thread*/) override {
    refuse();
  }

  void pause(ProcessId /*process*/) override {}
  void cancel() noexcept override {}
  void set_skipped(std::vector<std::string> /*patterns*/) override {}
  [[nodiscard]] std::vector<std::string> skipped() const override { return {}; }
  [[nodiscard]] std::vector<Breakpoint> breakpoints() const override { return {}; }
  std::vector<std::string> function_names(std::string_view /*prefix*/) override { return {}; }
  std::vector<std::string> source_files() override { return {}; }

 protected:
  [[noreturn]] static void refuse() {
    throw Error(ErrorCode::wrong_state, "a core can be looked at, but not run or changed",
                "Start the program with `sonde run` for that.");
  }

  // The listener must not be called from inside a request.
  void later(std::function<void()> task) {
    timer_ = loop_.after(std::chrono::milliseconds(0), std::move(task));
  }

 private:
  EventLoop& loop_;
  EventLoop::Subscription timer_;
};

}  // namespace sonde
