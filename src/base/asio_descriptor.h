#pragma once

#include <fcntl.h>

#include "base/descriptor.h"

namespace sonde {

// Takes over an Asio socket's descriptor. Asio would let the debugged program inherit it.
template <class Socket>
Descriptor take_descriptor(Socket& socket) {
  Descriptor taken(socket.release());
  fcntl(taken.get(), F_SETFD, FD_CLOEXEC);
  return taken;
}

}  // namespace sonde
