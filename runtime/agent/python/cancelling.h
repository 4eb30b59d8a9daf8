#pragma once

namespace sonde::agent::python {

// While it lives, Sonde's `cancel_signal` raises KeyboardInterrupt on this thread, which has the
// GIL.
class Cancellable {
 public:
  Cancellable();
  Cancellable(const Cancellable&) = delete;
  Cancellable& operator=(const Cancellable&) = delete;
  ~Cancellable();
};

}  // namespace sonde::agent::python
