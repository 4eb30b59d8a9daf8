// Progress and cancellation for a command that keeps the event loop from running.
#pragma once

#include <chrono>
#include <functional>
#include <string_view>

namespace sonde {

// Lives for as long as one of the user's commands. There is one at a time.
class [[nodiscard]] LongWork {
 public:
  // Told what is being done, once the command has taken a second.
  using Report = std::function<void(std::string_view what, bool can_cancel)>;

  explicit LongWork(Report report);
  LongWork(const LongWork&) = delete;
  LongWork& operator=(const LongWork&) = delete;
  ~LongWork();

  // Safe in a signal handler, and on any thread.
  static void cancel() noexcept;

  // These do nothing outside a command. `what` is a literal such as "Reading stacks".
  static void note(std::string_view what, bool can_cancel = false);
  // For a place where the work can be given up. Throws ErrorCode::usage if it was cancelled.
  static void checkpoint(std::string_view what);

 private:
  Report report_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  LongWork* outer_;
};

}  // namespace sonde
