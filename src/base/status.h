// Sonde's own exit statuses.
#pragma once

#include <exception>

#include "base/error.h"

namespace sonde {

constexpr int status_wrong_call = 2;
constexpr int status_hang = 124;
constexpr int status_own_failure = 125;

constexpr int status_for_signal(int signal) {
  return 128 + signal;
}

inline int status_for(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  const bool wrong_call = error != nullptr && (error->code() == ErrorCode::usage ||
                                               error->code() == ErrorCode::unsupported);
  return wrong_call ? status_wrong_call : status_own_failure;
}

}  // namespace sonde
