#pragma once

#include <array>
#include <mutex>
#include <string>
#include <thread>

#include "base/descriptor.h"

namespace sonde::mcp {

// Keeps the end of what a program writes. A thread of its own reads, so that a program which prints
// during an evaluation never fills its pipe.
class OutputTail {
 public:
  struct Text {
    std::string tail;
    std::size_t dropped = 0;  // bytes before it
  };

  // The program reads `input`, and then the end of its input.
  explicit OutputTail(const std::string& input = {});
  OutputTail(const OutputTail&) = delete;
  OutputTail& operator=(const OutputTail&) = delete;
  ~OutputTail();

  // Standard output and standard error share one pipe, and so keep their order.
  [[nodiscard]] std::array<int, 3> streams() const;
  // What has been written since the last call.
  Text take();

 private:
  void drain();

  Descriptor input_;
  Pipe pipe_ = make_pipe();
  Pipe quit_ = make_pipe();
  std::mutex mutex_;
  Text text_;
  std::thread reader_;
};

}  // namespace sonde::mcp
