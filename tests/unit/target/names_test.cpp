#include "target/names.h"

#include <gtest/gtest.h>

namespace sonde {
namespace {

TEST(Names, DropAllButWhatAPersonSays) {
  EXPECT_EQ(function_name("plain.cold"), "plain");
  EXPECT_EQ(function_name("_ZN2ns1fIiEEvT_"), "ns::f<int>");
  EXPECT_EQ(function_name("_ZN12_GLOBAL__N_14workEi"), "work");
  EXPECT_EQ(function_name("_ZNK1AclEi"), "A::operator()");
}

TEST(Names, KeepALambdaShort) {
  EXPECT_EQ(function_name("_ZZ1fidENKUliE_clEi"), "f::{lambda#1}");
  EXPECT_EQ(function_name("_ZZZ1fidENKUlvE_clEvENKUlvE0_clEv"), "f::{lambda#1}::{lambda#2}");
  EXPECT_EQ(function_name("_ZZNK1AclEiENKUlvE_clEv"), "A::operator()::{lambda#1}");
}

TEST(Names, MatchWholeScopes) {
  EXPECT_TRUE(name_matches("a::b::f<int>", "b::f", false));
  EXPECT_TRUE(name_matches("f<int, 2>", "f<int,2>", true));
  EXPECT_FALSE(name_matches("f<int>", "f<long>", false));
  EXPECT_FALSE(name_matches("ab::f", "b::f", false));
  EXPECT_FALSE(name_matches("a::f", "f", true));
  EXPECT_FALSE(name_matches("a::f", "::f", false));
}

}  // namespace
}  // namespace sonde
