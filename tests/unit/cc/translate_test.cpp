#include "cc/translate.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cc/launches.h"
#include "cc/passes.h"

namespace sonde::cc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string translated(const std::string& text) {
  return translate(text, {}).text;
}

TEST(Translate, FindsTheWholeKernelExpression) {
  for (const std::string kernel : {"k", "::a::b<c<d>, (1 > 2)>::k<1 << 2>", "table[i][0]",
                                   "self->template k<T>", "get().kernel", "pick<T>(x)"}) {
    EXPECT_THAT(translated("void f() { if (a < b) " + kernel + "<<<1, 1>>>(); }"),
                HasSubstr("if (a < b)  ::sonde_cpu::launcher(\"" + kernel + "\","));
  }
  EXPECT_THAT(translated("void f() { if (x) (*k)<<<1, 1>>>(); }"), HasSubstr("launcher(\"*k\","));
}

TEST(Translate, FindsTheEndOfTheConfiguration) {
  EXPECT_THAT(translated("k<<<1, size<a<b<c>>>(x), 0>>>(y);"),
              HasSubstr("size<a<b<c>>>(x), 0))  (y);"));
  EXPECT_THAT(translated("k<<<1, n<T>>>>(y);"), HasSubstr("n<T>))  (y);"));
}

TEST(Translate, LeavesAloneWhatOnlyLooksLikeALaunch) {
  const std::string text =
      "friend S& operator<< <T>(S&, T); auto s = \"k<<<1>>>()\"; auto r = R\"x(\n)\"<<<)x\"; int n "
      "= 1'000; char c = '\"';";
  EXPECT_EQ(translated(text), text);
}

TEST(Translate, ListsVariablesButNotFunctions) {
  const std::string text =
      "__constant__ A<int, 2> a[2] = {1, 2}, *b; __device__ int f(int x) { __shared__ float c[4], "
      "d; extern __shared__ int e[]; }";
  EXPECT_THAT(translate(text, {}).variables, ElementsAre("a", "b", "c", "d"));
}

TEST(Translate, RefusesAssemblyInDeviceCodeOnly) {
  EXPECT_THAT(
      translated("struct S { S() : a{1} {} __device__ void operator<(S) { asm(\"x\"); } };"),
      HasSubstr("inline_assembly"));
  EXPECT_THAT(translated("__device__ int f(); int g() asm(\"h\"); void h() { asm(\"nop\"); }"),
              Not(HasSubstr("inline_assembly")));
}

rc::Gen<std::string> token_soup() {
  const auto piece = rc::gen::elementOf(
      std::vector<std::string>{"<<<",        ">>>",        "<",          ">",
                               "(",          ")",          "{",          "}",
                               "[",          "]",          ";",          ",",
                               "::",         "k",          "void",       "*",
                               "=",          "\n",         "\"",         "'",
                               "R\"(",       "__global__", "__device__", "__host__",
                               "__shared__", "extern",     "asm",        "struct",
                               "namespace",  "operator",   "template",   "cudaLaunchKernel"});
  return rc::gen::map(rc::gen::container<std::vector<std::string>>(piece), [](const auto& pieces) {
    std::string text;
    for (const std::string& each : pieces) text += each + " ";
    return text;
  });
}

RC_GTEST_PROP(Translate, KeepsEveryLineOfAnyText, ()) {
  const std::string text = *token_soup();
  try {
    RC_ASSERT(std::ranges::count(translated(text), '\n') == std::ranges::count(text, '\n'));
  } catch (const SourceError& error) {
    RC_ASSERT(std::string(error.what()).starts_with("<input>:"));
  }
}

RC_GTEST_PROP(MergePasses, EndsForAnyTextsAndKeepsEqualOnes, ()) {
  const std::string host = *token_soup();
  RC_ASSERT(!merge_passes(host + "a", *token_soup() + "b").empty());
  RC_ASSERT(merge_passes(host, host) == host);
}

}  // namespace
}  // namespace sonde::cc
