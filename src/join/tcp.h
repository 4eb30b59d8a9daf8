// An address is PORT or HOST:PORT, with an IPv6 host in brackets. With no host it is loopback.
#pragma once

#include <chrono>
#include <string>

#include "base/descriptor.h"

namespace sonde::join {

// None of these descriptors blocks.
Descriptor listen_at(const std::string& address);
// Empty if nobody is waiting. Throws if there is no descriptor to spare.
Descriptor accept_from(const Descriptor& listener);
// Keeps trying, since the front end may be starting too.
Descriptor connect_to(const std::string& address, std::chrono::seconds patience);

// "127.0.0.1:4711"
std::string own_address(const Descriptor& socket);
std::string peer_address(const Descriptor& socket);
std::string host_name();

}  // namespace sonde::join
