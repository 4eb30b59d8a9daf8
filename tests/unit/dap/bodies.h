#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/dap/wire/framing.h"

namespace sonde::dap {

// The bodies of the sound messages in a stream that arrives in pieces of that size.
inline std::vector<std::string> bodies_in(std::string_view stream, std::size_t piece) {
  Deframer deframer;
  std::vector<std::string> bodies;
  for (std::size_t at = 0; at < stream.size(); at += piece) {
    deframer.feed(stream.substr(at, piece));
    while (const auto packet = deframer.next()) {
      if (packet->fault.empty()) bodies.push_back(packet->body);
    }
  }
  return bodies;
}

}  // namespace sonde::dap
