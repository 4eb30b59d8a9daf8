#include "dap/wire/framing.h"
#include "dap/wire/message.h"
#include "tests/fuzz/fuzzer.h"

namespace {

std::vector<std::string> bodies_in(std::string_view stream, std::size_t piece) {
  sonde::dap::Deframer deframer;
  std::vector<std::string> bodies;
  for (std::size_t at = 0; at < stream.size(); at += piece) {
    deframer.feed(stream.substr(at, piece));
    while (const auto packet = deframer.next()) {
      if (packet->fault.empty()) bodies.push_back(packet->body);
    }
  }
  return bodies;
}

}  // namespace

SONDE_FUZZER(input) {
  using namespace sonde::dap;
  const std::vector<std::string> bodies = bodies_in(input, input.size());
  require(bodies == bodies_in(input, 29), "it doesn't matter how the stream is cut");
  const Message message = parse_message(input.substr(std::min(input.find('{'), input.size())));
  require((message.kind == Message::Kind::malformed) != message.fault.empty(), "a fault is named");
}
