#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/gdb/frame_view.h"
#include "backend/native_frame.h"

namespace sonde::gdb {

// Values with children are gdb's variable objects.
class GdbFrame final : public NativeFrame {
 public:
  GdbFrame(GdbBackend& backend, Memory& memory, FramePlace place)
      : backend_(backend), view_(backend, memory, std::move(place)) {}

  [[nodiscard]] const FramePlace& place() const override { return view_.place(); }
  NativeValue evaluate(const std::string& expression, bool may_run_code) override;
  bool is_true(const std::string& condition) override;
  std::string type_of(const std::string& expression) override;
  void write(Address address, std::string_view bytes) override;
  std::string plain_type(const NativeValue& value) override;
  std::vector<NativeValue> locals() override;
  std::vector<NativeValue> children(const NativeValue& parent, std::size_t start,
                                    std::size_t count) override;
  std::optional<int> watch(const std::string& expression, WatchAccess access) override;
  std::string run_command(const std::string& command) override;

 private:
  std::string create_command(std::string_view expression);
  void collect_members(const std::string& object, std::string_view range,
                       std::vector<MiValue>& members);

  GdbBackend& backend_;
  FrameView view_;
};

}  // namespace sonde::gdb
