#pragma once

#include <string>

namespace sonde::dap {

// Serves each editor that connects, in a process of its own, until SIGINT, SIGTERM or SIGHUP.
// `address` is a Unix socket's path, or a port on the loopback interface.
void listen_for_editors(const std::string& address);

}  // namespace sonde::dap
