// C and C++ values, from gdb.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/gdb/frame_view.h"

namespace sonde::gdb {

struct NativeValue {
  std::string name;
  std::string text;
  std::string type;
  std::string expression;  // empty if evaluating it again would have effects
  std::string object;      // gdb's variable object, if it has children
  std::size_t child_count = 0;
  bool indexed = false;
  std::optional<Address> address;   // where it points
  std::optional<Address> location;  // where it is, if that is in memory
};

// Whether it might call a function or assign. An operator may be overloaded, so this errs on the
// side of yes.
bool may_have_effects(std::string_view expression);

// Variable objects live until `release`, which must come before the process runs.
class Values {
 public:
  explicit Values(Tracer& tracer) : tracer_(tracer) {}

  NativeValue evaluate(FrameView& frame, const std::string& expression, bool may_run_code);
  bool is_true(FrameView& frame, const std::string& condition);
  // Nothing if that is not enough, or it fails.
  std::optional<bool> is_true_without_calls(FrameView& frame, const std::string& condition);
  // The name of the value's type, seen through its aliases. Empty if gdb can't say.
  static std::string plain_type(FrameView& frame, const NativeValue& value);
  static std::vector<std::string> local_names(FrameView& frame);
  // Arguments first. Of variables with one name, the innermost.
  std::vector<NativeValue> locals(FrameView& frame);
  std::vector<NativeValue> children(FrameView& frame, const NativeValue& parent, std::size_t start,
                                    std::size_t count);
  void release();

 private:
  std::string create_command(FrameView& frame, std::string_view expression);
  void collect_members(FrameView& frame, const std::string& object, std::string_view range,
                       std::vector<MiValue>& members);

  Tracer& tracer_;
  std::vector<std::string> objects_;
};

}  // namespace sonde::gdb
