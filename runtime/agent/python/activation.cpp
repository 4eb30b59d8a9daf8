// Finds the interpreter, and starts work in it before any of the user's code runs.
#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdlib>

#include "cpython/layouts.h"
#include "runtime/agent/link.h"
#include "runtime/agent/python/api.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/watch.h"

namespace sonde::agent::python {
namespace {

constexpr int oldest_minor_version = 11;

bool found = false;
bool supported = false;
bool refusal_reported = false;
std::atomic<bool> running = false;

// A library that a host has opened is not in the global scope yet, and may never be.
bool load_api_from_libraries() {
  std::vector<std::string> candidates;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        if (std::strstr(info->dlpi_name, "libpython") != nullptr) {
          static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        }
        return 0;
      },
      &candidates);
  for (const std::string& path : candidates) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library != nullptr && load_api(library)) return true;
  }
  return false;
}

bool choose_layout() {
  char* rest = nullptr;
  const auto major = static_cast<int>(std::strtol(api.Py_GetVersion(), &rest, 10));
  const auto minor = static_cast<int>(std::strtol(rest + 1, nullptr, 10));
  const cpython::Layout* layout = cpython::find_layout(major, minor, api.free_threaded);
  if (layout == nullptr || major != 3 || minor < oldest_minor_version) return false;
  api.layout = cpython::with_published_offsets(*layout, [](cpython::Offset position) {
    std::uint64_t word = 0;
    std::memcpy(&word, api.runtime + position, sizeof word);
    return word;
  });
  return true;
}

// An audit hook is the only callback that can be set before the interpreter starts.
int on_audit_event(const char* /*event*/, Object* /*arguments*/, void* /*data*/) {
  if (running.load(std::memory_order_relaxed) || api.Py_IsInitialized() == 0) return 0;
  running = true;
  const Unobserved unobserved;
  converse({.event = Event::python_started});
  return 0;
}

}  // namespace

bool find_interpreter() {
  if (!found) {
    found = load_api(RTLD_DEFAULT) || load_api_from_libraries();
    dlerror();  // NOLINT(concurrency-mt-unsafe): the program must not see our failed look-ups
    supported = found && choose_layout();
    if (supported) api.PySys_AddAuditHook(on_audit_event, nullptr);
  }
  if (found && !supported && is_linked() && !std::exchange(refusal_reported, true)) {
    const std::string_view version = api.Py_GetVersion();
    report({.event = Event::python_unsupported,
            .text = std::string(version.substr(0, version.find(' ')))});
  }
  return found;
}

bool is_running() {
  return running;
}

}  // namespace sonde::agent::python
