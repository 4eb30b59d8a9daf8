#include "frontends/dap/call_sites.h"

#include <gmock/gmock.h>

namespace sonde::dap {
namespace {

std::string calls_in(std::string_view line, bool python) {
  std::string names;
  for (const CallSite& site : find_call_sites(line, python)) {
    EXPECT_EQ(line.substr(site.offset, site.name.size()), site.name);
    names += (names.empty() ? "" : " ") + site.name;
  }
  return names;
}

TEST(CallSites, Python) {
  EXPECT_EQ(calls_in("y = self.net.head(norm(x), (1, 2)).mean()", true), "norm head mean");
  EXPECT_EQ(calls_in(R"-(if not (données("f(\"") > (a // g())):  # h())-", true), "données g");
  EXPECT_EQ(calls_in("def f(x=default()):", true), "default");
  EXPECT_EQ(calls_in("total = outer(inner(1),", true), "inner outer");
  EXPECT_EQ(calls_in("), 'never closed (", true), "");
}

TEST(CallSites, CppAndCuda) {
  EXPECT_EQ(calls_in("ops::fill<float><<<grid(n), 32>>>(p->data());  // f()", false),
            "grid data fill");
  EXPECT_EQ(calls_in("while (static_cast<int>(size (v)) >(sizeof(x)))", false), "size");
}

TEST(CallSites, FramesAreMatchedByTheirLastName) {
  EXPECT_TRUE(is_entered_by("Scale.forward", "forward"));
  EXPECT_TRUE(is_entered_by("Scale.__init__", "Scale"));
  EXPECT_TRUE(is_entered_by("ops::fill<std::pair<int, int> >", "fill"));
  EXPECT_FALSE(is_entered_by("refill", "fill"));
}

}  // namespace
}  // namespace sonde::dap
