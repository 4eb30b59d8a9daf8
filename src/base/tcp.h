// An address is PORT or HOST:PORT, with an IPv6 host in brackets. With no host it is loopback.
#pragma once

#include <chrono>
#include <string>

#include "base/descriptor.h"

namespace sonde::tcp {

// Port 0 takes a free one. `remedy` goes into the error if the address can't be had.
Descriptor listen(const std::string& address, const std::string& remedy);
// Keeps trying for `timeout`, since the listener may be starting too. If nothing answers, it
// returns an empty descriptor and sets errno.
Descriptor connect(const std::string& address, std::chrono::seconds timeout);
// For a link between hosts: it never blocks, and fails half a minute after its peer goes silent.
Descriptor with_keepalive(Descriptor socket);

// "127.0.0.1:4711"
std::string local_address(const Descriptor& socket);
// "10.0.0.7"
std::string peer_host(const Descriptor& socket);
std::string host_name();

}  // namespace sonde::tcp
