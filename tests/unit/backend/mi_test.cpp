#include "backend/gdb/mi.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace sonde::gdb {
namespace {

TEST(Mi, ReadsNestedValuesAndRepeatedNames) {
  const MiRecord record =
      parse_mi(R"(12^done,a="1",list=[x={y="2"},x={y="3"}],plain=["p"],none={})");
  EXPECT_EQ(record.kind, MiRecord::Kind::result);
  EXPECT_EQ(record.token, 12);
  EXPECT_EQ(record.fields["a"].number(), 1);
  ASSERT_EQ(record.fields["list"].items.size(), 2U);
  EXPECT_EQ(record.fields["list"].items[1]["y"].text, "3");
  EXPECT_EQ(record.fields["plain"].items[0].text, "p");
  EXPECT_TRUE(record.fields.has("none"));
}

TEST(Mi, RefusesWhatIsNotWellFormed) {
  for (const std::string& line :
       {std::string("(gdb) "), std::string(R"(^done,a="open)"), std::string("^done,a={b=\"1\""),
        std::string(R"(~"x\)"), "^done,a=" + std::string(100000, '[')}) {
    EXPECT_EQ(parse_mi(line).kind, MiRecord::Kind::other) << line.substr(0, 20);
  }
}

RC_GTEST_PROP(Mi, AnyTextStaysOneArgumentOnOneLine, (const std::string& text)) {
  const std::string quoted = mi_quote(text);
  RC_ASSERT(quoted.find('\n') == std::string::npos);
  RC_ASSERT(parse_mi("^done,a=" + quoted).fields["a"].text == text);
}

}  // namespace
}  // namespace sonde::gdb
