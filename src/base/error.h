#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sonde {

enum class ErrorCode {
  usage,          // the user asked for something malformed or missing
  wrong_state,    // a fine request at the wrong moment, such as `step` while running
  evaluation,     // an expression failed
  memory_fault,   // the program's memory could not be read or written
  unsupported,    // beyond what Sonde can do
  attach_denied,  // the system refused to let the program be traced
  tracer_lost,    // gdb died or stopped answering
  program_gone,   // the program ended in the middle of a request
  system,         // a system call failed
};

// The one exception that crosses folders. `what()` is the cause followed by the remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, std::string cause, std::string remedy = {});

  [[nodiscard]] ErrorCode code() const { return code_; }
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] const std::string& remedy() const { return remedy_; }

 private:
  ErrorCode code_;
  std::string cause_;   // "kernel scale_rows has no line table"
  std::string remedy_;  // "Rebuild it with -G."
};

// An expression was refused for its effects, where only looking was allowed.
class WouldRunCode : public Error {
 public:
  explicit WouldRunCode(std::string cause);
};

// "`action`: <what errno says>".
Error system_error(std::string_view action);

}  // namespace sonde
