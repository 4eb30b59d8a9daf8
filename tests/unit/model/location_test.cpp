#include <gtest/gtest.h>

#include "base/error.h"
#include "model/model.h"

namespace sonde {
namespace {

TEST(Location, ReadsEachKind) {
  EXPECT_EQ(to_string(parse_location(" ops/a b.cu:9 ")), "ops/a b.cu:9");
  EXPECT_EQ(to_string(parse_location("'a:b.py':3")), "a:b.py:3");
  EXPECT_EQ(to_string(parse_location("12", "/src/a.py")), "/src/a.py:12");
  EXPECT_EQ(parse_location("*0x10").address, 16U);
  for (const char* name :
       {"Scale.forward", "ns::f<int, 2>", "::f", "A::operator()", "A::~A", "größe"}) {
    EXPECT_EQ(parse_location(name).name, name);
  }
  EXPECT_EQ(parse_location("f(int)").name, "f");
}

TEST(Location, RefusesWhatCanNeverBind) {
  for (const char* text : {"", "a.py", "a.py:", "a.py:0", "a.py:x", ":3", "12", "*zz", "two words",
                           "f;g", "ns::", "a.py:99999999999"}) {
    EXPECT_THROW(parse_location(text), Error) << text;
  }
}

}  // namespace
}  // namespace sonde
