#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/model.h"

namespace sonde {

// The variables and expressions of frames: the host's, or those of a GPU. Each function is as in
// `Session`.
class FrameValues {
 public:
  FrameValues() = default;
  FrameValues(const FrameValues&) = delete;
  FrameValues& operator=(const FrameValues&) = delete;
  virtual ~FrameValues() = default;

  // A handle is the process's id above a count. With this many bits it stays exact in JSON.
  static constexpr unsigned handle_bits = 30;
  static ProcessId owner_of(std::uint64_t handle) {
    return static_cast<ProcessId>(handle >> handle_bits);
  }
  // Whether this object made the handle, given that it is this process's.
  [[nodiscard]] virtual bool has_handle(std::uint64_t handle) const = 0;

  virtual std::vector<Variable> locals(const FrameRef& frame) = 0;
  virtual std::vector<Variable> globals(const FrameRef& frame) = 0;
  virtual std::vector<Variable> registers(const FrameRef& frame) = 0;
  virtual std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                         std::size_t count) = 0;
  virtual Value evaluate(const FrameRef& frame, const std::string& expression,
                         bool may_run_code) = 0;
  virtual Value assign(const FrameRef& frame, const std::string& target,
                       const std::string& expression) = 0;
  virtual std::string gdb_command(const FrameRef& frame, const std::string& command) = 0;

 protected:
  // Set in the handles of a GPU's values.
  static constexpr std::uint64_t gpu_bit = std::uint64_t{1} << (handle_bits - 1);
};

}  // namespace sonde
