#include "frontends/commands/launch.h"

#include "config/program.h"
#include "frontends/commands/check_settings.h"

namespace sonde::commands {

Program debug_options_for(const Request& request) {
  return {
      .stop_on_entry = request.stop_on_entry,
      .follow_children = request.follow_children,
      .just_my_code = request.just_my_code,
      .fixed_addresses = true,
      .device = request.device,
      .check = request.check,
      .check_settings = check_settings_for(request.check_choices),
      .track_writes = request.track_writes,
      .history_mebibytes = request.history_mebibytes,
  };
}

Program program_for(const Request& request, std::vector<std::string> environment) {
  Invocation invocation = resolve(request, std::move(environment));
  Program program = debug_options_for(request);
  program.path = std::move(invocation.path);
  program.arguments = std::move(invocation.arguments);
  program.environment = std::move(invocation.environment);
  program.folder = std::move(invocation.folder);
  return program;
}

}  // namespace sonde::commands
