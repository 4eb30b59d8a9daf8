#include "driver/compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <functional>

#include "engine/text.h"
#include "module_image.h"

namespace sonde_cpu::driver {
namespace {

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] int get() const { return descriptor_; }

  [[nodiscard]] std::optional<std::string> content() const {
    std::string text;
    std::array<char, 0x4000> buffer{};
    ssize_t count = 0;
    while ((count = pread(descriptor_, buffer.data(), buffer.size(),
                          static_cast<off_t>(text.size()))) > 0)
      text.append(buffer.data(), count);
    return count == 0 ? std::optional(text) : std::nullopt;
  }

 private:
  int descriptor_;
};

// This library is in lib/sonde. The path is found at once, before the program can change folder.
const std::string sonde_path = [] {
  Dl_info info{};
  dladdr(reinterpret_cast<const void*>(&read_file), &info);
  std::array<char, PATH_MAX> real{};
  const std::string library = realpath(info.dli_fname, real.data()) != nullptr ? real.data() : "";
  return library.substr(0, library.rfind('/')) + "/../../bin/sonde";
}();

// Takes libc's own function, since the agent's would make the compiler part of the debugged
// program.
int spawn(pid_t* child, const posix_spawn_file_actions_t* actions, char* const* arguments) {
  static const auto call = reinterpret_cast<decltype(&posix_spawn)>(
      dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "posix_spawn"));
  // In a group of its own, a Ctrl-C that pauses the program does not end the compiler. It must be
  // able to wait for its own children, even if the program ignores SIGCHLD.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  const int error = call(child, arguments[0], actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

// The image tells of success, because the program may ignore SIGCHLD or reap the child itself.
Compiled compile_module(const std::vector<std::string>& arguments) {
  std::vector<const char*> words = {sonde_path.c_str(), "cc", "-cubin", "-o", "-"};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  const File image(memfd_create("sonde-image", MFD_CLOEXEC));
  const File log(memfd_create("sonde-log", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, image.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDERR_FILENO);
  pid_t child = 0;
  const int error = image.get() < 0 || log.get() < 0
                        ? errno
                        : spawn(&child, &actions, const_cast<char* const*>(words.data()));
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    return {.log = format("sonde: cannot run %s: %s\n", sonde_path.c_str(), std::strerror(error))};
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  Compiled compiled = {image.content().value_or(""), log.content().value_or("")};
  if (!module_image::read(compiled.image.c_str())) compiled.image.clear();
  return compiled;
}

std::string cached_path(std::string_view kind, std::string_view content) {
  return module_image::cache_folder().append(kind) +
         format("/%016zx", std::hash<std::string_view>()(content));
}

std::string keep(const std::string& path, std::string_view content) {
  if (module_image::cache_folder().empty())
    return "the CPU device has nowhere to keep compiled kernels. Set XDG_CACHE_HOME to a folder.";
  const std::optional<std::string> kept = read_file(path);
  if (kept == content) {
    module_image::mark_used(path);
  } else if (!module_image::store(path, content, kept.has_value())) {
    return format("cannot write %s: %s. Set XDG_CACHE_HOME to a folder that you can write to.",
                  path.c_str(), std::strerror(errno));
  }
  return {};
}

std::optional<std::string> read_file(const std::string& path) {
  return File(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)).content();
}

}  // namespace sonde_cpu::driver
