#include "breakpoints/breakpoint_table.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace sonde {
namespace {

std::string stops_among_six(const std::string& hit_condition) {
  BreakpointTable table;
  const BreakpointId id = table.add({.hit_condition = hit_condition});
  std::string stops;
  for (char hit = '1'; hit <= '6'; ++hit) {
    if (table.count_hit(id)) stops += hit;
  }
  return stops;
}

TEST(BreakpointTable, CountsHits) {
  EXPECT_EQ(stops_among_six(""), "123456");
  EXPECT_EQ(stops_among_six("3"), "3");
  EXPECT_EQ(stops_among_six("== 3"), "3");
  EXPECT_EQ(stops_among_six(">4"), "56");
  EXPECT_EQ(stops_among_six("<=2"), "12");
  EXPECT_EQ(stops_among_six("%3"), "36");
  for (const char* wrong : {"%0", "many", "=>2", "-1"})
    EXPECT_THROW(stops_among_six(wrong), Error) << wrong;
}

TEST(BreakpointTable, RefusesAConditionThatNoLanguageAccepts) {
  BreakpointTable table;
  for (const char* wrong : {"i >", "(i", "a[0)", "s == 'x"}) {
    EXPECT_THROW(table.add({.condition = wrong}), Error) << wrong;
  }
  for (const char* fine : {"s == ')'", R"(s == "\"")", "i++", "f(a[0], {1: 2})", "n > 1'000"})
    table.add({.condition = fine});
  EXPECT_EQ(table.all().size(), 5U);
}

}  // namespace
}  // namespace sonde
