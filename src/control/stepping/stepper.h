#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "inferior/inferior.h"
#include "runtime/agent/protocol.h"

namespace sonde {

// One step, through all three layers at once. It says where the traps go and what the agent must
// watch for, and judges each trap that is hit. Whichever layer arrives first ends the step.
//
// A native frame is known by its address on the stack, so recursion and other threads that run the
// same code are told apart.
class Stepper {
 public:
  enum class Verdict {
    arrived,
    go_on,
    step_over,  // the trap is still needed, and the thread must get past it
  };

  Stepper(Inferior& inferior, std::uint64_t id, const StepRequest& request);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper() = default;

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] ThreadId host_thread() const { return host_; }
  [[nodiscard]] const std::optional<agent::PythonStep>& python_step() const { return python_; }
  [[nodiscard]] bool enters() const { return enters_; }
  // Other threads keep getting in the way, so the stepping one should run alone for a moment.
  bool take_wish_to_run_alone() { return std::exchange(wants_to_run_alone_, false); }

  // Whether the next line, or an inlined call, starts where the thread already stands.
  bool arrives_in_place();
  std::vector<Address> traps();
  [[nodiscard]] bool has_trap_at(Address pc) const;
  Verdict on_trap(ThreadId thread, Address pc);
  void on_watchpoint(int number);
  void remove_watchpoint();

  // After `arrived`.
  std::optional<InlinePosition> inline_position;
  std::optional<Value> returned;
  // After any trap: something to tell the user, or nothing.
  std::string notice;

 private:
  struct Landing {
    Address pc = 0;
    Address sp = 0;
  };
  // The stepped frame, or a user's frame outside it.
  struct Watched {
    ModulePtr module;
    Address cfa = 0;
    Address address = 0;
    std::vector<Scope> scopes;  // where it stood when the step began
    std::vector<Address> statements;
    std::optional<Landing> resumes_at;  // if the step ends as soon as this frame goes on
    std::optional<Landing> returns_to;
    bool is_device = false;
    bool is_origin = false;
    bool is_interrupted = false;
  };

  void watch(const Stack& stack, const StackFrame& frame, bool is_origin, bool ends_step);
  void plan_instruction(const Stack& stack, const StackFrame& origin);
  void plan_python(const ThreadRef& thread, const Stack& stack, std::size_t origin);
  std::vector<Address> entrances_in(Module& module);
  bool is_own(ThreadId thread);
  void leave_frames(std::size_t count);
  Verdict judge_statement(const Watched& frame, Address pc);
  Verdict judge_callee(Module& module, Address pc);
  Verdict waste(Address pc, bool own);
  bool watch_return_address();

  Inferior& inferior_;
  std::uint64_t id_;
  StepKind kind_;
  int until_line_ = 0;
  std::string target_;  // if given, the only function to enter
  std::set<Address> targets_;
  ThreadId host_ = 0;
  std::optional<KernelThread> kernel_;
  bool enters_ = false;
  std::optional<agent::PythonStep> python_;
  std::deque<Watched> frames_;
  std::set<Address> dropped_;
  std::vector<Address> traps_;
  std::optional<int> return_watchpoint_;
  int wasted_hits_ = 0;
  bool wants_to_run_alone_ = false;
};

}  // namespace sonde
