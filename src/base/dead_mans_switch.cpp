#include "base/dead_mans_switch.h"

#include <fcntl.h>

#include <csignal>

namespace sonde {

// Whichever end of the pipe is closed first, the other end's owner is sent the signal.
DeadMansSwitch::DeadMansSwitch(ProcessId victim) {
  Pipe pipe = make_pipe();
  ends_ = {std::move(pipe.reader), std::move(pipe.writer)};
  for (const Descriptor& end : ends_) {
    fcntl(end.get(), F_SETOWN, victim);
    fcntl(end.get(), F_SETSIG, SIGKILL);
    fcntl(end.get(), F_SETFL, O_ASYNC);
  }
}

DeadMansSwitch::~DeadMansSwitch() {
  for (const Descriptor& end : ends_) fcntl(end.get(), F_SETFL, 0);
}

}  // namespace sonde
