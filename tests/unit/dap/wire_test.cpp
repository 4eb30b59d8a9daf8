#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/base64.h"
#include "frontends/dap/wire/framing.h"
#include "tests/unit/dap/bodies.h"

namespace sonde::dap {
namespace {

RC_GTEST_PROP(Framing, MessagesSurviveAnyCut, (const std::vector<std::string>& bodies)) {
  std::string stream;
  for (const std::string& body : bodies) stream += frame(body);
  RC_ASSERT(bodies_in(stream, *rc::gen::inRange<std::size_t>(1, 200)) == bodies);
}

RC_GTEST_PROP(Framing, TheMessageAfterNoiseIsRead, (const std::string& noise)) {
  const std::string stream = noise + std::string(*rc::gen::inRange(0, 2100), '.') + frame("{}");
  RC_ASSERT(bodies_in(stream, *rc::gen::inRange<std::size_t>(1, 3000)) ==
            std::vector<std::string>{"{}"});
}

TEST(Framing, NoiseOfAnyLengthSparesTheNextHeader) {
  for (std::size_t size = 980; size < 1060; ++size) {
    for (const char* end : {"", "\n"}) {
      EXPECT_THAT(bodies_in(std::string(size, '.') + end + frame("{}"), 4096),
                  testing::ElementsAre("{}"))
          << size;
    }
  }
}

TEST(Framing, OtherHeadersAreIgnored) {
  EXPECT_THAT(bodies_in("A: b\r\ncontent-length:2\r\nC: d\r\n\r\n{}", 1),
              testing::ElementsAre("{}"));
}

RC_GTEST_PROP(Base64, ComesBack, (const std::string& bytes)) {
  RC_ASSERT(from_base64(to_base64(bytes)) == bytes);
}

TEST(Base64, KnownValues) {
  EXPECT_EQ(to_base64("f"), "Zg==");
  EXPECT_EQ(to_base64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(from_base64("Zm9v!"), std::nullopt);
}

}  // namespace
}  // namespace sonde::dap
