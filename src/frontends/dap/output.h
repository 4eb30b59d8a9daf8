#pragma once

#include <array>
#include <mutex>
#include <string>
#include <thread>

#include "base/descriptor.h"
#include "frontends/dap/wire/outbox.h"

namespace sonde::dap {

// Sends a program's output to the debug console. It has a thread of its own, because a program
// that prints during an evaluation would else fill its pipe while the event loop waits for it.
class OutputRelay {
 public:
  explicit OutputRelay(Outbox& outbox);
  OutputRelay(const OutputRelay&) = delete;
  OutputRelay& operator=(const OutputRelay&) = delete;
  ~OutputRelay();

  [[nodiscard]] std::array<int, 3> streams() const;
  // Sends all that was written so far, so that it precedes the next event.
  void flush();
  // Has the output discarded once this has gone, so that a detached program can still write.
  void outlive_adapter();

 private:
  struct Stream {
    const char* category;
    Pipe pipe = make_pipe();
    std::string partial;  // the start of a UTF-8 character
  };

  void relay();

  Outbox& outbox_;
  Descriptor no_input_;
  std::array<Stream, 2> streams_ = {{{"stdout"}, {"stderr"}}};
  Pipe closing_ = make_pipe();
  Descriptor lifeline_;
  std::mutex mutex_;
  std::thread thread_;
};

}  // namespace sonde::dap
