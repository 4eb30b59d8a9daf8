#include "target/permission.h"

#include <gmock/gmock.h>

namespace sonde {
namespace {

using testing::HasSubstr;

std::string explained(const TraceFacts& facts) {
  return explain_refusal(facts, "Operation not permitted").what();
}

TEST(Permission, NamesEachCause) {
  EXPECT_THAT(explained({.yama_scope = 1}), HasSubstr("Start it with `sonde run`"));
  EXPECT_THAT(explained({.yama_scope = 2}), HasSubstr("only administrators"));
  EXPECT_THAT(explained({.has_capability = true, .yama_scope = 3}), HasSubstr("reboot"));
  EXPECT_THAT(explained({.dumpable = false, .yama_scope = 1}), HasSubstr("not dumpable"));
  EXPECT_THAT(explained({.has_capability = true, .yama_scope = 1}), HasSubstr("SELinux"));
}

}  // namespace
}  // namespace sonde
