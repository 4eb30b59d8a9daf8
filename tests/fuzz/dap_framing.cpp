#include "frontends/dap/wire/framing.h"
#include "frontends/dap/wire/message.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/unit/dap/bodies.h"

SONDE_FUZZER(input) {
  using namespace sonde::dap;
  const std::vector<std::string> bodies = bodies_in(input, input.size());
  require(bodies == bodies_in(input, 29), "it doesn't matter how the stream is cut");
  const Message message = parse_message(input.substr(std::min(input.find('{'), input.size())));
  require((message.kind == Message::Kind::malformed) != message.fault.empty(), "a fault is named");
}
