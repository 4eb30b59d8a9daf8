// The agent's life: its start, forks, and libraries that come and go.

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "runtime/agent/exec.h"
#include "runtime/agent/late_start.h"
#include "runtime/agent/launchers.h"
#include "runtime/agent/libraries.h"
#include "runtime/agent/link.h"
#include "runtime/agent/orphans.h"
#include "runtime/agent/python/python.h"
#include "runtime/agent/python/throws.h"
#include "runtime/agent/runtime_errors.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/signals.h"
#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

bool started = false;
bool introduced = false;
bool follows_forks = false;
std::atomic<unsigned long long> changes_reported = 0;

bool executable_has_debug_info() {
  const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const auto read_at = [&](void* into, std::size_t size, std::uint64_t offset) {
    return pread(file, into, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  };
  Elf64_Ehdr header{};
  Elf64_Shdr section{};
  std::string names;
  if (read_at(&header, sizeof header, 0) &&
      read_at(&section, sizeof section, header.e_shoff + header.e_shstrndx * sizeof section)) {
    names.resize(std::min<std::size_t>(section.sh_size, std::size_t{1} << 16U));
    read_at(names.data(), names.size(), section.sh_offset);
  }
  close(file);
  return names.find("debug_line") != std::string::npos;
}

void after_fork_in_child() {
  python::after_fork();
  if (is_linked() && follows_forks) introduce(Event::forked, python::is_running());
}

// Shells, compilers and the like are left alone, unless they are what the user started.
void join_if_wanted() {
  if (is_linked()) return;
  const bool is_python = python::find_interpreter();
  static const bool is_users = executable_has_debug_info();
  if (introduced || !(is_python || is_users || getppid() == settings().sonde)) return;
  introduced = true;
  follows_forks = is_users;
  watch_for_crashes();
  pthread_atfork(nullptr, nullptr, after_fork_in_child);
  changes_reported = count_library_changes();
  introduce(Event::started, false);
  watch_sanitizers();
}

void notice_libraries(bool in_loader) {
  if (settings().sonde == 0) return;
  const KeptErrno kept;
  const unsigned long long changes = count_library_changes();
  if (changes_reported.exchange(changes) == changes) return;
  join_if_wanted();
  if (python::find_interpreter()) follows_forks = true;
  report({.event = Event::libraries_changed,
          .new_code = in_loader ? code_added() : std::vector<std::uint64_t>()});
  if (in_loader) notice_late_sanitizer();
}

// The constructors of other libraries may run before the agent's own.
__attribute__((constructor)) void ensure_started() {
  if (started || environ == nullptr) return;
  started = true;
  const KeptErrno kept;
  take_settings_from_environment();
  if (settings().sonde == 0) return;
  prepare_for_exec();
  if (settings().option("hold_interrupts") != nullptr) hold_interrupts();
  if (settings().option("has_prompt") != nullptr) keep_launcher_from_prompt();
  changes_reported = count_library_changes();
  join_if_wanted();
  if (python::find_interpreter()) follows_forks = true;
}

}  // namespace

// For an attach. Loaded this late, the agent stands in for none of libc's functions.
SONDE_EXPORT void sonde_agent_attach(LateStart* start) {
  the<Settings>().sonde = start->sonde;
  the<Settings>().socket = start->socket.data();
  if (!std::exchange(introduced, true)) pthread_atfork(nullptr, nullptr, after_fork_in_child);
  survive_orphaned_traps();
  changes_reported = count_library_changes();
  follows_forks = true;
  python::find_interpreter();
  python::disown_config();
  start->python_running = python::is_running();
  start->landmarks = link_quietly();
}

// Every library's _init calls this hook of gprof's, if it exists, before its constructors run.
// Unlike a wrapper around dlopen, it leaves the caller's search path and namespace as they are.
SONDE_EXPORT void __gmon_start__() {  // NOLINT(*reserved-identifier,*identifier-naming)
  ensure_started();
  notice_libraries(true);
  if (is_linked() && follows_forks) python::watch_throws();
}

SONDE_EXPORT int dlclose(void* handle) noexcept {
  static constinit Original<int(void*)> original("dlclose");
  const int result = original.get()(handle);
  if (result == 0) notice_libraries(false);
  return result;
}

// AddressSanitizer refuses to start after another preloaded library.
// NOLINTNEXTLINE(*reserved-identifier,*identifier-naming)
SONDE_EXPORT const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

extern "C" void sonde_run_job() {
  const KeptErrno kept;
  python::run_job();
}

}  // namespace sonde::agent
