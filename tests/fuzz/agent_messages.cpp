#include "runtime/agent/protocol.h"
#include "runtime/agent/wire.h"
#include "tests/fuzz/fuzzer.h"

namespace {

template <class Message>
void decode_twice(std::string_view bytes) {
  using namespace sonde::agent;
  std::optional<Message> first = decode<Message>(bytes);
  if (!first) return;
  const std::string again = encode(*first);
  std::optional<Message> second = decode<Message>(again);
  require(second && encode(*second) == again, "what is encoded is decoded the same");
}

}  // namespace

SONDE_FUZZER(input) {
  decode_twice<sonde::agent::Request>(input);
  decode_twice<sonde::agent::Reply>(input);
}
