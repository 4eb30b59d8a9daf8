#include "runtime/agent/launchers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <string_view>

#include "runtime/agent/settings.h"

namespace sonde::agent {

void keep_launcher_from_prompt() {
  constexpr std::array<std::string_view, 8> launchers = {"mpirun", "mpiexec", "orterun", "prterun",
                                                         "prte",   "srun",    "jsrun",   "aprun"};
  // Such as mpiexec.hydra and mpirun.openmpi.
  const std::string_view name = program_invocation_short_name;
  if (std::ranges::count(launchers, name.substr(0, name.find('.'))) == 0) return;
  struct stat own {};
  struct stat sondes {};
  const std::string prompt = "/proc/" + std::to_string(settings().sonde) + "/fd/0";
  if (fstat(STDIN_FILENO, &own) != 0 || stat(prompt.c_str(), &sondes) != 0 ||
      own.st_dev != sondes.st_dev || own.st_ino != sondes.st_ino) {
    return;
  }
  const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  close(nothing);
}

}  // namespace sonde::agent
