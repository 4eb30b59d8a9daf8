#pragma once

#include <pthread.h>

#include <mutex>

namespace sonde_cpu {

// The process's one T, locked while this lives. It is never destroyed, since static destructors
// call the runtime, and a fork waits for its lock.
template <class T>
class Locked {
 public:
  Locked() : lock_(shared().mutex) {}
  T* operator->() const { return &shared().value; }
  T& operator*() const { return shared().value; }

 private:
  struct Shared {
    std::mutex mutex;
    T value;
  };

  static Shared& shared() {
    static Shared* const one = [] {
      const auto unlock = [] { shared().mutex.unlock(); };
      pthread_atfork([] { shared().mutex.lock(); }, unlock, unlock);
      return new Shared;
    }();
    return *one;
  }

  std::lock_guard<std::mutex> lock_;
};

}  // namespace sonde_cpu
