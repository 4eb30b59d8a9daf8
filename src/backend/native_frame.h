// C and C++ values in one frame, as a back end evaluates them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"
#include "target/unwinder.h"

namespace sonde {

struct NativeValue {
  std::string name;
  std::string text;
  std::string type;
  std::string expression;  // empty if evaluating it again would have effects
  std::string in_history;  // gives it again with no effects, as gdb's `$3` does
  std::string object;      // if it has children; it lasts until `Backend::release_values`
  std::size_t child_count = 0;
  bool indexed = false;
  std::optional<Address> address;   // where it points
  std::optional<Address> location;  // where it is, if that is in memory
};

struct FramePlace {
  ThreadId thread = 0;  // for its thread-local storage too
  MachineFrame frame;
  bool is_innermost = false;  // the thread's own registers are the frame's
  std::size_t inline_level = 0;
  bool has_inlined_calls = false;
  // The frame's variables are found from the frame register, so the thread can keep a stack that
  // is safe to call functions on.
  bool has_frame_pointer = false;
  Address spare_stack = 0;
};

bool assigns(std::string_view expression);
// Whether it might call a function or assign. An operator may be overloaded, so this errs on the
// side of yes.
bool may_have_effects(std::string_view expression);

class NativeFrame {
 public:
  NativeFrame() = default;
  NativeFrame(const NativeFrame&) = delete;
  NativeFrame& operator=(const NativeFrame&) = delete;
  virtual ~NativeFrame() = default;

  [[nodiscard]] virtual const FramePlace& place() const = 0;
  // If not, whatever needs the frame's registers throws ErrorCode::evaluation.
  [[nodiscard]] virtual bool is_reachable() const { return true; }

  virtual NativeValue evaluate(const std::string& expression, bool may_run_code) = 0;
  virtual bool is_true(const std::string& condition) = 0;
  // Nothing is evaluated.
  virtual std::string type_of(const std::string& expression) = 0;
  // As an assignment would, so that watchpoints know the new value.
  virtual void write(Address address, std::string_view bytes) = 0;
  // The name of the value's type, seen through its aliases. Empty if that is unknown.
  virtual std::string plain_type(const NativeValue& value) = 0;
  // Arguments first. Of variables with one name, the innermost.
  virtual std::vector<NativeValue> locals() = 0;
  virtual std::vector<NativeValue> children(const NativeValue& parent, std::size_t start,
                                            std::size_t count) = 0;
  // Watches the memory that the expression names. Returns the number that its halts will have, or
  // nothing if the processor can't.
  virtual std::optional<int> watch(const std::string& expression, WatchAccess access) = 0;
  // One of gdb's own commands, for what it prints.
  virtual std::string run_command(const std::string& command) = 0;
};

}  // namespace sonde
