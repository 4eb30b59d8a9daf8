#include "frontends/cli/join.h"

#include "base/environment.h"
#include "base/error.h"
#include "frontends/commands/launch.h"
#include "join/session_server.h"

namespace sonde::cli {

int run_join(const std::vector<std::string>& arguments) {
  const std::size_t command = arguments.size() > 1 && arguments[1] == "--" ? 2 : 1;
  if (arguments.size() <= command || arguments.front().starts_with('-')) {
    throw Error(ErrorCode::usage, "`sonde join` takes an address and then a program",
                "For example: sonde join login1:4711 python train.py. Breakpoints and other "
                "options go to the front end, `sonde --listen`.");
  }
  Request request;
  set_command(request, {arguments.begin() + static_cast<std::ptrdiff_t>(command), arguments.end()});
  return join::serve_session(arguments.front(),
                             commands::program_for(request, current_environment()));
}

}  // namespace sonde::cli
