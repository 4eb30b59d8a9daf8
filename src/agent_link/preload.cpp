#include "agent_link/preload.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "runtime/agent/protocol.h"
#include "runtime/launches/log.h"

namespace sonde {
namespace {

// On a terminal of its own, the supervisor takes out each Ctrl-C that is a pause. One that still
// comes is for a job that the program has put in the foreground.
const char* prompt_options() {
  const bool has_own_terminal = getsid(0) != getsid(tracing_ancestor());
  return has_own_terminal ? "has_prompt=1," : "has_prompt=1,hold_interrupts=1,";
}

constexpr std::string_view preload_prefix = "LD_PRELOAD=";

// Commas divide the agent's options, so a list within one has `+` instead.
std::string check_options(const CheckSettings& check) {
  std::string text;
  for (auto [name, list] : {std::pair("check", check.kinds.empty() ? "1" : check.kinds),
                            {"check_kernels", check.kernels},
                            {"check_launches", check.launches},
                            {"check_blocks", check.blocks}}) {
    std::ranges::replace(list, ',', '+');
    if (!list.empty()) text += fmt::format("{}={},", name, list);
  }
  return text;
}

}  // namespace

std::vector<std::string> Preload::environment_for(const Program& program,
                                                  const Settings& settings) {
  std::string path = support_folder() + "/" +
                     (settings.records_launches ? launches::library_name : agent::library_name);
  if (!is_regular_file(path)) {
    throw Error(ErrorCode::system, "Sonde's agent is missing: " + path,
                "Build or install Sonde again.");
  }
  // The loader splits its list at these.
  if (path.find_first_of(" :$") != std::string::npos) {
    file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    path = file_.path();
  }
  // The agent takes all that comes before the first colon for its own.
  if (!settings.companions.empty()) path += " " + settings.companions;
  std::vector<std::string> environment = program.environment;
  const auto theirs = std::ranges::find_if(
      environment, [](const std::string& each) { return each.starts_with(preload_prefix); });
  if (theirs != environment.end()) {
    theirs->insert(preload_prefix.size(), path + ":");
  } else {
    environment.push_back(std::string(preload_prefix) + path);
  }
  environment.push_back(fmt::format("{}={}:{}:tracer={},{}{}", agent::settings_variable, getpid(),
                                    settings.socket, tracing_ancestor(),
                                    program.hold_interrupts ? prompt_options() : "",
                                    program.check ? check_options(program.check_settings) : ""));
  environment.back() += fmt::format("history={},{}", program.history_mebibytes,
                                    program.track_writes ? "track_writes=1," : "");
  if (settings.is_sanitized) environment.back() += fmt::format("{}=1,", launches::sanitize_option);
  return environment;
}

}  // namespace sonde
