// Carries a request's bytes to Sonde, and the reply's back.
#pragma once

#include <string_view>

namespace sonde::agent {

// It is given the reply in parts.
class ReplySink {
 public:
  virtual void take(std::string_view part) = 0;

 protected:
  ~ReplySink() = default;
};

// False if Sonde has gone, or no longer listens. A request that Sonde drops has an empty reply.
// These allocate nothing, so they are safe in a signal handler.
bool exchange(std::string_view request, ReplySink& reply);
bool sonde_is_listening();

}  // namespace sonde::agent
