// Passes the agent on to the programs that this one starts. It is not in the environment, so each
// way of starting one has to put it back. An exec must not allocate: it follows a vfork.
#include "runtime/agent/exec.h"

#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "runtime/agent/link.h"
#include "runtime/agent/plain_tools.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

using List = char* const*;
using Exec = int(const char*, List, List);
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  List, List);

constinit Original<Exec> original_execve("execve");
constinit Original<Exec> original_execvpe("execvpe");
constinit Original<int(int, List, List)> original_fexecve("fexecve");
constinit Original<Spawn> original_spawn("posix_spawn", "GLIBC_2.15");
constinit Original<Spawn> original_spawnp("posix_spawnp", "GLIBC_2.15");
constinit Original<int(const char*)> original_system("system");
constinit Original<FILE*(const char*, const char*)> original_popen("popen");

constexpr std::string_view preload = "LD_PRELOAD=";

bool can_pass_agent_on() {
  const KeptErrno kept;
  // This runs after vfork too, so it must not allocate.
  std::array<char, PATH_MAX> agent{};
  const std::string& paths = settings().agent_path;
  paths.copy(agent.data(), std::min(paths.find(' '), agent.size() - 1));
  return !paths.empty() && access(agent.data(), R_OK) == 0;
}

// Where the agent must keep Ctrl-C from them, even plain tools need it.
bool needs_no_agent(const char* path) {
  return settings().option("hold_interrupts") == nullptr && is_plain_tool(path);
}

std::string quoted(std::string_view text) {
  std::string word = "'";
  for (const char each : text) word += each == '\'' ? "'\\''" : std::string_view(&each, 1);
  return word + "'";
}

// libc starts the shell of system and popen by a path that can't be intercepted. So that shell is
// told to become another, which has the agent.
std::string command_with_agent(const char* command) {
  constexpr std::size_t longest_argument = std::size_t{128} << 10U;
  if (!can_pass_agent_on()) return command;
  const std::string_view value =
      std::string_view(settings().entry).substr(std::strlen(settings_variable) + 1);
  const std::string wrapped = std::string(settings_variable) + "=" + quoted(value) +
                              " LD_PRELOAD=" + quoted(settings().agent_path) +
                              "\"${LD_PRELOAD+:$LD_PRELOAD}\" exec /bin/sh -c " + quoted(command) +
                              " sh";
  return wrapped.size() < longest_argument ? wrapped : command;
}

template <class Start>
int with_agent(List environment, Start start) {
  const Settings& own = settings();
  if (!can_pass_agent_on()) return start(environment);
  std::size_t count = 0;
  std::size_t preload_index = SIZE_MAX;
  for (; environment != nullptr && environment[count] != nullptr; ++count) {
    const std::string_view entry = environment[count];
    // This is another Sonde, starting a program of its own.
    if (entry.starts_with(settings_variable) && entry[std::strlen(settings_variable)] == '=') {
      return start(environment);
    }
    if (entry.starts_with(preload)) preload_index = count;
  }
  const char* theirs =
      preload_index < count ? environment[preload_index] + preload.size() : nullptr;
  const std::size_t size =
      preload.size() + own.agent_path.size() + (theirs != nullptr ? std::strlen(theirs) : 0) + 2;
  auto* entry = static_cast<char*>(alloca(size));
  char* end = stpcpy(stpcpy(entry, "LD_PRELOAD="), own.agent_path.c_str());
  if (theirs != nullptr) stpcpy(stpcpy(end, ":"), theirs);

  auto* extended = static_cast<char**>(alloca((count + 3) * sizeof(char*)));
  for (std::size_t i = 0; i < count; ++i) extended[i] = environment[i];
  extended[theirs != nullptr ? preload_index : count++] = entry;
  extended[count++] = const_cast<char*>(own.entry.c_str());
  extended[count] = nullptr;
  return start(extended);
}

template <class Start>
int replace_image(List environment, Start start) {
  const bool followed = is_followed();
  if (followed) report({.event = Event::replacing_image});
  const int result = with_agent(environment, start);
  if (followed) report({.event = Event::exec_failed});
  return result;
}

int exec_with(Original<Exec>& original, const char* path, List arguments, List environment) {
  if (!is_followed() && needs_no_agent(path)) return original.get()(path, arguments, environment);
  return replace_image(environment,
                       [&](List extended) { return original.get()(path, arguments, extended); });
}

int exec_listed(Original<Exec>& original, const char* path, const char* first, va_list rest,
                bool ends_with_environment) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto* arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
  return exec_with(original, path, arguments, ends_with_environment ? va_arg(rest, List) : environ);
}

}  // namespace

void prepare_for_exec() {
  original_execve.get();
  original_execvpe.get();
  original_fexecve.get();
}

// NOLINTBEGIN(cert-dcl50-cpp,readability-inconsistent-declaration-parameter-name)
SONDE_EXPORT int execve(const char* path, List arguments, List environment) noexcept {
  return exec_with(original_execve, path, arguments, environment);
}

SONDE_EXPORT int execv(const char* path, List arguments) noexcept {
  return exec_with(original_execve, path, arguments, environ);
}

SONDE_EXPORT int execvpe(const char* name, List arguments, List environment) noexcept {
  return exec_with(original_execvpe, name, arguments, environment);
}

SONDE_EXPORT int execvp(const char* name, List arguments) noexcept {
  return exec_with(original_execvpe, name, arguments, environ);
}

SONDE_EXPORT int fexecve(int fd, List arguments, List environment) noexcept {
  return replace_image(
      environment, [&](List extended) { return original_fexecve.get()(fd, arguments, extended); });
}

#define SONDE_EXEC_LISTED(name, original, ends_with_environment)                        \
  SONDE_EXPORT int name(const char* path, const char* first, ...) noexcept {            \
    va_list rest;                                                                       \
    va_start(rest, first);                                                              \
    const int result = exec_listed(original, path, first, rest, ends_with_environment); \
    va_end(rest);                                                                       \
    return result;                                                                      \
  }
SONDE_EXEC_LISTED(execl, original_execve, false)
SONDE_EXEC_LISTED(execle, original_execve, true)
SONDE_EXEC_LISTED(execlp, original_execvpe, false)

SONDE_EXPORT int posix_spawn(pid_t* child, const char* path,
                             const posix_spawn_file_actions_t* actions,
                             const posix_spawnattr_t* attributes, List arguments,
                             List environment) {
  const auto start = [&](List extended) {
    return original_spawn.get()(child, path, actions, attributes, arguments, extended);
  };
  // An action may change the folder that a relative path starts in.
  return *path == '/' && needs_no_agent(path) ? start(environment) : with_agent(environment, start);
}

SONDE_EXPORT int posix_spawnp(pid_t* child, const char* name,
                              const posix_spawn_file_actions_t* actions,
                              const posix_spawnattr_t* attributes, List arguments,
                              List environment) {
  return with_agent(environment, [&](List extended) {
    return original_spawnp.get()(child, name, actions, attributes, arguments, extended);
  });
}

SONDE_EXPORT int system(const char* command) {
  return original_system.get()(command != nullptr ? command_with_agent(command).c_str() : nullptr);
}

SONDE_EXPORT FILE* popen(const char* command, const char* mode) {
  return original_popen.get()(command_with_agent(command).c_str(), mode);
}
// NOLINTEND(cert-dcl50-cpp,readability-inconsistent-declaration-parameter-name)

}  // namespace sonde::agent
