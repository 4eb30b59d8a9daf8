#include "runtime/launches/hooks.h"

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <vector>

#include "runtime/agent/arch/arch.h"

namespace sonde::launches {
namespace {

using LookUp = void*(void*, const char*);

LookUp* real_dlsym() {
  static constinit std::atomic<void*> found = nullptr;
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", agent::arch::oldest_glibc_version);
  return reinterpret_cast<LookUp*>(found.load());
}

// RTLD_NEXT would miss a library that only an extension module depends on.
void* find_in_gpu_libraries(const char* name) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* into) {
        static_cast<std::vector<std::string>*>(into)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  void* found = real_dlsym()(RTLD_NEXT, name);
  for (auto path = paths.begin(); found == nullptr && path != paths.end(); ++path) {
    // The handle is kept, so that the library stays for as long as its address is known.
    void* library = dlopen(path->c_str(), RTLD_LAZY | RTLD_NOLOAD);
    found = library != nullptr ? real_dlsym()(library, name) : nullptr;
    if (found == hook_named(name).wrapper) found = nullptr;
    if (found == nullptr && library != nullptr) dlclose(library);
  }
  if (found != nullptr) dlerror();  // NOLINT(concurrency-mt-unsafe): the misses were ours
  return found;
}

bool are_in_one_library(const void* one, const void* other) {
  Dl_info first{};
  Dl_info second{};
  return dladdr(one, &first) != 0 && dladdr(other, &second) != 0 &&
         first.dli_fbase == second.dli_fbase;
}

void* look_up_and_wrap(void* library, const char* name) {
  void* found = real_dlsym()(library, name);
  const Hook hook = hook_named(name);
  // A program that asks whether it has a driver must not find one in the recorder.
  if (found != hook.wrapper) return wrap(name, found);
  // The second look-up fails, and so leaves a reason for dlerror.
  return hook.real->address() != nullptr ? found : real_dlsym()(RTLD_NEXT, name);
}

}  // namespace

void* real_dlsym_address() {
  return reinterpret_cast<void*>(real_dlsym());
}

void* Real::address() {
  if (address_ == nullptr) adopt(find_in_gpu_libraries(name_.data()));
  return address_;
}

void* Real::address_for(const void* caller) {
  Dl_info info{};
  void* library =
      dladdr(caller, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* linked = library != nullptr ? real_dlsym()(library, name_.data()) : nullptr;
  if (library != nullptr) dlclose(library);
  dlerror();  // NOLINT(concurrency-mt-unsafe): the miss was ours
  return linked != nullptr && linked != hook_named(name_).wrapper ? linked : address();
}

bool Real::adopt(void* address) {
  void* known = nullptr;
  return address_.compare_exchange_strong(known, address) || known == address;
}

void* wrap(std::string_view name, void* address) {
  const Hook hook = hook_named(name);
  if (hook.real == nullptr || address == nullptr || address == hook.wrapper) return address;
  // cuGetProcAddress need not give the address that the driver exports.
  const bool is_same =
      hook.real->adopt(address) || are_in_one_library(address, hook.real->address());
  return is_same ? hook.wrapper : address;
}

extern "C" LookUp* sonde_choose_dlsym(void* library, const char* name) {
  const bool taken = library != RTLD_NEXT && name != nullptr && hook_named(name).real != nullptr;
  return taken ? look_up_and_wrap : real_dlsym();
}

// dlsym searches from its caller, whom it knows by the return address. So this jumps to it.
SONDE_DEFINE_FORWARDER(dlsym, sonde_choose_dlsym);

}  // namespace sonde::launches
