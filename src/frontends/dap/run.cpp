#include "frontends/dap/run.h"

#include <unistd.h>

#include <csignal>

#include "base/descriptor.h"
#include "base/error.h"
#include "frontends/dap/adapter.h"
#include "frontends/dap/listener.h"
#include "frontends/dap/terminal.h"

namespace sonde::dap {
namespace {

constexpr std::string_view help = R"(Usage: sonde dap [--listen ADDRESS]

Speaks the Debug Adapter Protocol, on standard input and output unless told to listen.

  --listen PATH   a Unix socket that only you can open
  --listen PORT   a port on 127.0.0.1; 0 takes a free one. An editor must bring the token,
                  which is printed at the start or taken from SONDE_TOKEN.
)";

void serve_standard_streams() {
  if (isatty(STDIN_FILENO) == 1) {
    write_all(STDERR_FILENO, "sonde: waiting for an editor's messages; see `sonde dap --help`\n");
  }
  const ProtocolStreams streams = take_standard_streams();
  serve({streams.input.get(), streams.output.get()});
}

}  // namespace

int run(const std::vector<std::string>& arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  const std::string_view option = arguments.empty() ? std::string_view() : arguments.front();
  const bool has_value = arguments.size() == 2 && !arguments[1].empty();
  constexpr std::string_view listen_joined = "--listen=";
  if (arguments.empty()) {
    serve_standard_streams();
  } else if (option == "-h" || option == "--help") {
    write_all(STDOUT_FILENO, help);
  } else if (option == "--terminal" && has_value) {
    return lend_terminal(arguments[1]);
  } else if (option == "--listen" && has_value) {
    listen_for_editors(arguments[1]);
  } else if (option.starts_with(listen_joined) && option != listen_joined &&
             arguments.size() == 1) {
    listen_for_editors(std::string(option.substr(listen_joined.size())));
  } else {
    throw Error(ErrorCode::usage, "`sonde dap` takes nothing but --listen ADDRESS",
                "See `sonde dap --help`.");
  }
  return 0;
}

}  // namespace sonde::dap
