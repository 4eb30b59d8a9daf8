#include "cc/locals.h"

#include <gtest/gtest.h>

#include <string_view>
#include <vector>

namespace sonde::cc {
namespace {

// The check writes to each variable's place, so another function's would damage the frame.
TEST(Locals, AVariableAfterANestedLambdaBelongsToTheOuterFunction) {
  const std::vector<std::string_view> lines = {
      "\t.section\t.debug_info,\"\",@progbits",
      "\t.uleb128 0x1\t# (DIE (0x10) DW_TAG_base_type)",
      "\t.byte\t0x4\t# DW_AT_byte_size",
      "\t.uleb128 0x2\t# (DIE (0x20) DW_TAG_subprogram)",
      "\t.quad\t.Louter\t# DW_AT_low_pc",
      "\t.uleb128 0x2\t# (DIE (0x30) DW_TAG_subprogram)",
      "\t.quad\t.Llambda\t# DW_AT_low_pc",
      "\t.uleb128 0x3\t# (DIE (0x40) DW_TAG_variable)",
      "\t.long\t0x10\t# DW_AT_type",
      "\t.byte\t0x91\t# DW_OP_fbreg",
      "\t.sleb128 -20",
      "\t.byte\t0\t# end of children of DIE 0x30",
      "\t.uleb128 0x3\t# (DIE (0x50) DW_TAG_variable)",
      "\t.long\t0x10\t# DW_AT_type",
      "\t.byte\t0x91\t# DW_OP_fbreg",
      "\t.sleb128 -36",
      "\t.byte\t0\t# end of children of DIE 0x20",
  };
  LocalsByFunction locals = read_locals(lines);
  ASSERT_EQ(locals[".Llambda"].size(), 1U);
  EXPECT_EQ(locals[".Llambda"][0].offset, -4);
  ASSERT_EQ(locals[".Louter"].size(), 1U);
  EXPECT_EQ(locals[".Louter"][0].offset, -20);
}

}  // namespace
}  // namespace sonde::cc
