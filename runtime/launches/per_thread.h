#pragma once

#include <pthread.h>

#include <optional>

namespace sonde::launches {

// The calling thread's instance of a type, which needs no lock. It lies on the heap, since a large
// thread_local would be taken out of every thread's stack.
template <class T>
T& own() {
  static thread_local T* instance = nullptr;
  if (instance != nullptr) [[likely]]
    return *instance;
  // Where the program has used up the keys, an instance outlives its thread.
  static const std::optional<pthread_key_t> key = [] {
    pthread_key_t made{};
    const int refused = pthread_key_create(&made, [](void* ended) {
      instance = nullptr;
      delete static_cast<T*>(ended);
    });
    return refused == 0 ? std::optional(made) : std::nullopt;
  }();
  instance = new T;
  if (key) pthread_setspecific(*key, instance);
  return *instance;
}

}  // namespace sonde::launches
