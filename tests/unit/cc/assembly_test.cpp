#include "cc/assembly.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "cc/shared_reach.h"
#include "cc/vectors_in_use.h"

namespace sonde::cc {
namespace {

using testing::ElementsAre;

std::string function_text(const std::string& name, const std::string& body) {
  return "\t.type\t" + name + ", @function\n" + name + ":\n.LFB0:\n" + body +
         "\tret\n\t.cfi_endproc\n.LFE0:\n";
}

TEST(SharedReach, FollowsAnAddressToCallersAndTheirCallees) {
  const std::string assembly =
      function_text("_Z5cellsv", "\tdata16\tleaq\t_ZZ5cellsvE1s@tlsgd(%rip), %rdi\n") +
      function_text("_Z6sharerv", "\tcall\t_Z5cellsv@PLT\n\tcall\t_Z5aliasv\n") +
      function_text("_Z4bothv", "") + "\t.set\t_Z5aliasv,_Z4bothv\n" +
      function_text("_Z5plainv",
                    "\tmovq\tthreadIdx@gottpoff(%rip), %rax\n\tcall\t_Z4bothv\n"
                    "\tcall\t_Z6helperv\n\tcall\texpf@PLT\n\tcall\t_Z7pointedv\n") +
      function_text("_Z6helperv", "") + function_text("_Z7pointedv", "") +
      function_text("_Z8indirectv", "\tleaq\t_Z7pointedv(%rip), %rax\n\tcall\t*%rax\n") +
      function_text("_Z7foreignv", "\tcall\t_Z9elsewherev@PLT\n") +
      function_text("_Z7dynamicv", "\tmovq\tsonde_cpu_dynamic_shared@gottpoff(%rip), %rax\n") +
      function_text("_ZN9sonde_cpu4GlueE", "\tcall\t_Z6sharerv\n\tcall\t_Z5plainv\n");
  EXPECT_THAT(functions_without_shared_memory(split(assembly, '\n')),
              ElementsAre("_Z5plainv", "_Z6helperv", "_ZN9sonde_cpu4GlueE"));
}

// At the line "\tnop".
std::int64_t vectors_at_nop(const std::string& body) {
  const std::vector<std::string_view> lines = split(body, '\n');
  return vectors_in_use(lines).at(std::ranges::find(lines, "\tnop") - lines.begin());
}

TEST(VectorsInUse, AreThoseFilledOnAnyPathSinceABarrier) {
  const std::string barrier = "\tcall\t*sonde_cpu_syncthreads@GOTPCREL(%rip)\n";
  const std::string fill = "\tmovss\t(%rax), %xmm9\n";
  EXPECT_EQ(vectors_at_nop("\tnop\n"), 2);
  EXPECT_EQ(vectors_at_nop("\tnop\n" + fill), 8);
  EXPECT_EQ(vectors_at_nop(fill + barrier + "\tnop\n"), 0);
  EXPECT_EQ(vectors_at_nop(barrier + ".L2:\n\tnop\n" + fill + "\tjne\t.L2\n"), 10);
  EXPECT_EQ(vectors_at_nop(barrier + ".L2:\n\tnop\n" + fill + barrier + "\tjne\t.L2\n"), 0);
  EXPECT_EQ(vectors_at_nop(fill + "\tjne\t.L2\n" + barrier + ".L2:\n\tnop\n"), 10);
  EXPECT_EQ(vectors_at_nop(fill + "\tjmp\t*%rax\n" + barrier + ".L2:\n\tnop\n"), 16);
  EXPECT_EQ(vectors_at_nop(barrier + "\tcall\tsinf\n\tnop\n"), 16);
  EXPECT_EQ(vectors_at_nop(barrier + "\tnop\n\tvmovaps\t%ymm0, (%rax)\n"), all_vector_state);
}

TEST(Lockstep, AVolatileReadYieldsUnlessOnlyReadsLieBetweenTwoBarriers) {
  const std::string barrier = "\tcall\t*sonde_cpu_syncthreads@GOTPCREL(%rip)\n";
  const std::string read = "#(insn (mem/v:SI (reg:DI 3 bx)))\n\tmovl\t(%rbx), %eax\n#()\n";
  const auto yields = [&](const std::string& before, const std::string& after) {
    const std::string text = function_text("_Z1kv", before + read + after);
    return contains(annotate_assembly(text, {.lockstep = true}), "sonde_cpu_volatile");
  };
  EXPECT_FALSE(yields(barrier, "\taddl\t(%rbp), %eax\n\tmovl\t%eax, 8(%rsp)\n" + barrier));
  EXPECT_TRUE(yields("", barrier));
  EXPECT_TRUE(yields(barrier, ""));
  for (const std::string other : {"\tmovl\t%eax, (%rbp)\n", "\taddl\t$1, (%rbp)\n", ".L3:\n",
                                  "\tjne\t.L3\n", "\tcall\tother\n", "#APP\n#NO_APP\n"}) {
    EXPECT_TRUE(yields(barrier + other, barrier)) << other;
    EXPECT_TRUE(yields(barrier, other + barrier)) << other;
  }
}

}  // namespace
}  // namespace sonde::cc
