#include "join/remote_call.h"

#include <gmock/gmock.h>

#include "join/protocol.h"

namespace sonde::join {
namespace {

TEST(Serialization, AStopKeepsItsNestedFields) {
  Stop stop{StopReason::fault, {{7, 8, KernelThread{{.kernel = "blur"}, {1}, {3, 2}}}, 4}};
  stop.returned = Value{.text = std::string("\0\xff", 2), .elements = Elements{.shape = {2, -1}}};
  const auto copy = Reader(encode(stop)).read<Stop>();
  EXPECT_EQ(copy.frame.thread.kernel, stop.frame.thread.kernel);
  EXPECT_EQ(copy.returned.value_or(Value()).text, std::string("\0\xff", 2));
  EXPECT_EQ(encode(copy), encode(stop));
}

TEST(Serialization, AMessageThatIsCutShortThrows) {
  const std::string bytes = encode(Frame{.function = "main", .caveat = "none"});
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(Reader(bytes.substr(0, size)).read<Frame>(), Error) << size;
}

// By these bytes any two versions can tell each other that they differ.
TEST(Serialization, TheGreetingKeepsItsLayout) {
  EXPECT_EQ(encode(Kind::refused, std::string("no")), std::string("\1\2\0\0\0\0\0\0\0no", 11));
}

TEST(RemoteCall, NamingAFunctionRegistersAHandlerOfItsOwn) {
  const std::string& locals = RemoteCall<&Session::locals>::name;
  const std::string& globals = RemoteCall<&Session::globals>::name;
  EXPECT_THAT(locals, testing::HasSubstr("locals"));
  EXPECT_NE(call_handlers().at(locals), call_handlers().at(globals));
}

}  // namespace
}  // namespace sonde::join
