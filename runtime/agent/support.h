// The agent is called before its own constructors and after its own destructors would run, so it
// has neither.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cerrno>

#include "runtime/agent/arch/arch.h"

#define SONDE_EXPORT extern "C" __attribute__((visibility("default")))

namespace sonde::agent {

// The one instance of a type, made on first use and never destroyed.
template <class T>
T& the() {
  static T* const instance = new T;
  return *instance;
}

// The function that the program would have called, had the agent not taken its name.
template <class Function>
class Original {
 public:
  // `version` is for a function that glibc has in two: before 2.36, dlsym finds the obsolete one.
  explicit constexpr Original(const char* name, const char* version = nullptr)
      : name_(name), version_(version) {}

  Function* get() {
    void* found = address_.load(std::memory_order_relaxed);
    if (found == nullptr) address_ = found = find();
    return reinterpret_cast<Function*>(found);
  }

 private:
  [[nodiscard]] void* find() const {
    void* found = dlsym(RTLD_NEXT, name_);
    const bool is_obsolete =
        version_ != nullptr && found == dlvsym(RTLD_NEXT, name_, arch::oldest_glibc_version);
    return is_obsolete ? dlvsym(RTLD_NEXT, name_, version_) : found;
  }

  const char* name_;
  const char* version_;
  std::atomic<void*> address_ = nullptr;
};

class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace sonde::agent
