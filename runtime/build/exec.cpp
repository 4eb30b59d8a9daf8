// Starts each statically linked program of a debug build through Sonde, since it can't load the
// view. These functions run after a vfork, so they allocate only on the stack.
#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "runtime/build/dates.h"
#include "runtime/build/view.h"

namespace sonde::build {
namespace {

using Words = char* const*;
using Exec = int(const char*, Words, Words);
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  Words, Words);

template <class Function>
struct Next {
  const char* name;
  Function* function = nullptr;

  Function* get() {
    if (function == nullptr) function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
    return function;
  }
};

constinit Next<Exec> next_execve{"execve"};
constinit Next<Exec> next_execvpe{"execvpe"};
constinit Next<Spawn> next_spawn{"posix_spawn"};
constinit Next<Spawn> next_spawnp{"posix_spawnp"};

__attribute__((constructor)) void find_originals() {
  next_execve.get();
  next_execvpe.get();
}

const char* find_on_path(const char* name, std::array<char, PATH_MAX>& found) {
  if (std::strchr(name, '/') != nullptr) return name;
  const char* path = std::getenv("PATH");
  for (std::string_view rest = path != nullptr ? path : "/bin:/usr/bin"; !rest.empty();) {
    const std::size_t length = std::min(rest.find(':'), rest.size());
    if (length + std::strlen(name) + 2 <= found.size()) {
      char* end = std::copy_n(rest.data(), length, found.data());
      if (length > 0) *end++ = '/';
      std::copy_n(name, std::strlen(name) + 1, end);
      if (access(found.data(), X_OK) == 0) return found.data();
    }
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return "";
}

// `start` takes the program and its arguments.
template <class Start>
int start_in_view(const char* program, bool searches, Words arguments, Start start) {
  program = path_in_view(program);
  std::array<char, PATH_MAX> found{};
  const char* path = searches ? find_on_path(program, found) : program;
  if (sondes_path() == nullptr || arguments == nullptr || arguments[0] == nullptr ||
      !is_static_program(path))
    return start(program, arguments);
  std::size_t count = 0;
  while (arguments[count] != nullptr) ++count;
  const std::array<const char*, 4> first = {sondes_path(), "build", static_option, path};
  auto* words = static_cast<const char**>(alloca((first.size() + count + 1) * sizeof(char*)));
  std::copy_n(arguments, count + 1, std::ranges::copy(first, words).out);
  return start(sondes_path(), const_cast<Words>(words));  // NOLINT(*const-cast)
}

int exec_in_view(Next<Exec>& next, const char* program, Words arguments, Words environment) {
  return start_in_view(
      program, &next == &next_execvpe, arguments,
      [&](const char* path, Words words) { return next.get()(path, words, environment); });
}

}  // namespace

// The labels keep these apart from the declarations in glibc's headers.
#define SONDE_EXEC(name, parameters, next, environment)                                 \
  __attribute__((visibility("default"))) int stand_in_##name parameters __asm__(#name); \
  int stand_in_##name parameters {                                                      \
    return exec_in_view(next, program, arguments, environment);                         \
  }
#define SONDE_SPAWN(name, next, searches)                                                      \
  __attribute__((visibility("default"))) Spawn stand_in_##name __asm__(#name);                 \
  int stand_in_##name(pid_t* child, const char* program,                                       \
                      const posix_spawn_file_actions_t* actions,                               \
                      const posix_spawnattr_t* attributes, Words arguments, Words variables) { \
    return start_in_view(program, searches, arguments, [&](const char* path, Words words) {    \
      return (next).get()(child, path, actions, attributes, words, variables);                 \
    });                                                                                        \
  }

SONDE_EXEC(execve, (const char* program, Words arguments, Words variables), next_execve, variables)
SONDE_EXEC(execv, (const char* program, Words arguments), next_execve, environ)
SONDE_EXEC(execvpe, (const char* program, Words arguments, Words variables), next_execvpe,
           variables)
SONDE_EXEC(execvp, (const char* program, Words arguments), next_execvpe, environ)
SONDE_SPAWN(posix_spawn, next_spawn, false)
SONDE_SPAWN(posix_spawnp, next_spawnp, true)

}  // namespace sonde::build
