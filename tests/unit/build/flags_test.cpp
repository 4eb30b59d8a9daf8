#include "build/flags.h"

#include <gmock/gmock.h>

namespace sonde::build {
namespace {

using testing::ElementsAre;

TEST(DebugArguments, AGpusKernelsGetLinesAndOnlyNamedFilesFullDebugging) {
  const Settings settings{"cuda", {"ops/slow.cu"}};
  EXPECT_THAT(debug_arguments(Compiler::nvcc, {"-O3", "ops/not_slow.cu"}, settings),
              ElementsAre("-O3", "ops/not_slow.cu", "-g", "-lineinfo"));
  EXPECT_THAT(debug_arguments(Compiler::nvcc, {"/src/ops/slow.cu"}, settings),
              ElementsAre("/src/ops/slow.cu", "-g", "-G"));
  EXPECT_THAT(debug_arguments(Compiler::nvcc, {"-G", "a.cu"}, settings),
              ElementsAre("-G", "a.cu", "-g"));
}

TEST(DebugArguments, ACythonFileStandsForWhatIsMadeOfIt) {
  const Settings settings{"cpu", {"core.pyx"}};
  for (const char* made : {"package/core.c", "core.cpp", "out/core.pyx.c"}) {
    EXPECT_THAT(debug_arguments(Compiler::host, {made}, settings), testing::Contains("-O0"));
  }
  EXPECT_THAT(debug_arguments(Compiler::host, {"hardcore.c"}, settings),
              ElementsAre("hardcore.c", "-g"));
}

TEST(DebugArguments, ALinkLosesOnlyWhatStrips) {
  EXPECT_THAT(debug_arguments(Compiler::host,
                              {"-s", "-Wl,-O1,-s", "-Wl,-S", "-Xlinker", "--strip-all", "a.o"}, {}),
              ElementsAre("-Wl,-O1", "a.o"));
}

TEST(DebugArguments, AQuestionToTheCompilerStaysAsItIs) {
  EXPECT_THAT(debug_arguments(Compiler::host, {"--version"}, {}), ElementsAre("--version"));
}

}  // namespace
}  // namespace sonde::build
