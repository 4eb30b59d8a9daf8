// A sanitizer calls these hooks with its locks held, so they must not allocate.
#include "runtime/agent/runtime_errors.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <tuple>
#include <utility>

#include "runtime/agent/link.h"
#include "runtime/agent/python/allocations.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

using Source = RuntimeError::Source;

// ThreadSanitizer prints a report in pieces, and one report at a time.
std::array<char, 1U << 15U> printed_report;
std::size_t printed_size = 0;
bool sanitizer_is_known = false;

std::uint64_t number_after(const char* text, const char* mark) {
  const char* found = std::strstr(text, mark);
  found = found != nullptr ? std::strstr(found, "0x") : nullptr;
  return found != nullptr ? std::strtoull(found, nullptr, 16) : 0;
}

void stop_at(const RuntimeError& error) {
  report_crash({.address = reinterpret_cast<std::uint64_t>(&error)});
}

void stop_at_report(Source source, const char* text, std::uint64_t block) {
  RuntimeError error{.source = source, .text = reinterpret_cast<std::uint64_t>(text), .status = 1};
  python::find_allocation(block, error.allocated, error.freed);
  stop_at(error);
}

void on_address_report(const char* text) {
  stop_at_report(Source::address_sanitizer, text, number_after(text, "-byte region ["));
}

// A runtime that came with an extension is not in the global scope.
void* symbol_in(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  void* found = dlsym(handle, name);
  dlerror();  // the program must not see our failed look-ups
  return found;
}

void take_address_reports(const char* library) {
  using Set = void(void (*)(const char*));
  if (void* set = symbol_in(library, "__asan_set_error_report_callback"))
    reinterpret_cast<Set*>(set)(on_address_report);
}

}  // namespace

void watch_sanitizers() {
  void* install = symbol_in(nullptr, "__sanitizer_install_malloc_and_free_hooks");
  if (install == nullptr) return;
  sanitizer_is_known = true;
  take_address_reports(nullptr);
  python::record_allocations(reinterpret_cast<python::InstallHooks*>(install));
}

void notice_late_sanitizer() {
  if (sanitizer_is_known || !is_linked()) return;
  const char* runtime = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        const char* name = library->dlpi_name;
        if (std::strstr(name, "/libasan.") == nullptr &&
            std::strstr(name, "/libclang_rt.asan") == nullptr)
          return 0;
        *static_cast<const char**>(found) = name;
        return 1;
      },
      static_cast<void*>(&runtime));
  if (runtime == nullptr) return;
  sanitizer_is_known = true;
  report({.event = Event::sanitizer_loaded});
}

void report_if_fortran_exits(const void* caller, int status) {
  // A plain STOP is how a Fortran program ends, but in a library it takes Python with it.
  if (!is_linked() || (status == 0 && !python::is_running())) return;
  Dl_info library{};
  if (dladdr(caller, &library) != 0 && std::strstr(library.dli_fname, "libgfortran") != nullptr)
    stop_at({.source = Source::fortran, .status = status});
}

// NOLINTBEGIN(*reserved-identifier,*identifier-naming)
SONDE_EXPORT void __sanitizer_on_print(const char* text) {
  const std::string_view piece = text;
  if (piece.starts_with("WARNING: ThreadSanitizer")) printed_size = 0;
  printed_size +=
      piece.copy(&printed_report.at(printed_size), printed_report.size() - 1 - printed_size);
  printed_report.at(printed_size) = '\0';
}

SONDE_EXPORT void __sanitizer_report_error_summary(const char* summary) {
  const KeptErrno kept;
  // The runtime's own version of this hook prints the line, where the user's options send reports.
  static constinit Original<void(const char*)> original("__sanitizer_report_error_summary");
  if (original.get() != nullptr) {
    original.get()(summary);
  } else if (write(STDERR_FILENO, summary, std::strlen(summary)) >= 0) {
    std::ignore = write(STDERR_FILENO, "\n", 1);
  }
  const char* text = printed_report.data();
  if (std::string_view(text).starts_with("WARNING: ThreadSanitizer") &&
      std::strstr(summary, "ThreadSanitizer") != nullptr)
    stop_at_report(Source::thread_sanitizer, text, number_after(text, "is heap block of size"));
}

SONDE_EXPORT void __ubsan_on_report() {
  using Get = void(const char** kind, const char** message, const char** file, unsigned* line,
                   unsigned* column, char** address);
  const KeptErrno kept;
  Dl_info runtime{};
  if (!is_linked() || dladdr(__builtin_return_address(0), &runtime) == 0) return;
  const char* kind = nullptr;
  const char* message = nullptr;
  const char* file = nullptr;
  unsigned line = 0;
  unsigned column = 0;
  char* address = nullptr;
  if (void* get = symbol_in(runtime.dli_fname, "__ubsan_get_current_report_data"))
    reinterpret_cast<Get*>(get)(&kind, &message, &file, &line, &column, &address);
  stop_at_report(Source::undefined_behaviour, message, 0);
}

// LeakSanitizer traces the program to stop its threads, and ends it with an error if gdb does too.
SONDE_EXPORT int __lsan_is_turned_off() {
  std::array<char, 1024> status{};
  const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  const bool is_read = read(file, status.data(), status.size() - 1) > 0;
  close(file);
  return is_read && std::strstr(status.data(), "TracerPid:\t0\n") == nullptr ? 1 : 0;
}
// NOLINTEND(*reserved-identifier,*identifier-naming)

}  // namespace sonde::agent
