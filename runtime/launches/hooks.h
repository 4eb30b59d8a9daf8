// How the recorder comes between a program and its GPU's library. A program reaches that by
// linking to it, by dlsym, or by cuGetProcAddress, as every CUDA runtime does, static or not.
#pragma once

#include <atomic>
#include <string_view>
#include <vector>

namespace sonde::launches {

// The library's own function of a name that the recorder may have taken.
class Real {
 public:
  explicit constexpr Real(std::string_view name) : name_(name) {}

  [[nodiscard]] std::string_view name() const { return name_; }
  // Null if no loaded library has it.
  void* address();
  // False if it is already known to be another function.
  bool adopt(void* address);

  template <class... Arguments>
  int operator()(Arguments... arguments) {
    return call(address(), arguments...);
  }
  // For a library that a program may have in two versions: the one that the caller is linked to.
  template <class... Arguments>
  int call_for(const void* caller, Arguments... arguments) {
    return call(address_for(caller), arguments...);
  }

 private:
  void* address_for(const void* caller);

  template <class... Arguments>
  static int call(void* address, Arguments... arguments) {
    constexpr int not_found = 500;  // to CUDA and HIP alike
    auto* function = reinterpret_cast<int (*)(Arguments...)>(address);
    return function != nullptr ? function(arguments...) : not_found;
  }

  std::string_view name_;  // of a literal, so it ends in a NUL
  std::atomic<void*> address_ = nullptr;
};

struct Hook {
  Real* real = nullptr;
  void* wrapper = nullptr;
};

// Empty unless the recorder takes that name.
Hook hook_named(std::string_view name);
std::vector<Hook> all_hooks();
// libc's.
void* real_dlsym_address();
// What a program that has looked up `name` and found `address` should call.
void* wrap(std::string_view name, void* address);

}  // namespace sonde::launches
