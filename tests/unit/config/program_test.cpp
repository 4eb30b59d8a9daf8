#include "config/program.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Resolve : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "sonde-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    request.folder = folder;
    environment = {"PATH=" + folder + "/bin"};
    python = add("bin/python3", "\177ELF", true);
    add("train.py", "");
  }
  void TearDown() override { fs::remove_all(folder); }

  std::string add(const std::string& name, const std::string& content, bool executable = false) {
    const fs::path path = fs::path(folder) / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << content;
    if (executable) fs::permissions(path, fs::perms::owner_all);
    return path;
  }

  Invocation call(const std::vector<std::string>& words) {
    Request whole = request;
    set_command(whole, words);
    return resolve(whole, environment);
  }

  std::string folder;
  std::string python;
  Request request;
  std::vector<std::string> environment;
};

TEST_F(Resolve, ChoosesTheOptionThenTheVenvThenCondaThenPath) {
  EXPECT_EQ(call({"train.py"}).path, python);
  const std::string conda = add("conda/bin/python", "\177ELF", true);
  environment.push_back("CONDA_PREFIX=" + folder + "/conda");
  EXPECT_EQ(call({"train.py"}).path, conda);
  const std::string venv = add("venv/bin/python", "\177ELF", true);
  environment.push_back("VIRTUAL_ENV=" + folder + "/venv");
  EXPECT_EQ(call({"train.py"}).path, venv);
  request.python = "python3";
  EXPECT_EQ(call({"train.py"}).path, python);
}

TEST_F(Resolve, PassesOverACondaEnvironmentWithNoPythonButNotABrokenVenv) {
  environment.push_back("CONDA_PREFIX=" + folder);
  EXPECT_EQ(call({"train.py"}).path, python);
  environment.push_back("VIRTUAL_ENV=" + folder);
  EXPECT_THAT([&] { call({"train.py"}); }, ThrowsMessage<Error>(HasSubstr("has no interpreter")));
}

TEST_F(Resolve, AToolKeepsItsOwnInterpreterUnlessOneIsNamed) {
  const std::string tool = add("bin/pytest", "#!/opt/python3\n", true);
  EXPECT_EQ(call({"pytest"}).path, tool);
  EXPECT_THAT(call({"pytest", "-q"}).arguments, ElementsAre("pytest", "-q"));
  request.python = python;
  EXPECT_THAT(call({"pytest", "-q"}).arguments, ElementsAre(python, tool, "-q"));
}

TEST_F(Resolve, ACommandOnPathComesBeforeAFileOfItsNameHere) {
  const std::string here = add("tool", "\177ELF", true);
  EXPECT_EQ(call({"tool"}).path, here);
  const std::string on_path = add("bin/tool", "\177ELF", true);
  EXPECT_EQ(call({"tool"}).path, on_path);
  EXPECT_EQ(call({"./tool"}).path, here);
}

TEST_F(Resolve, AScriptNamedLikeAnOptionIsStillAScript) {
  add("-v.py", "");
  EXPECT_THAT(call({"-v.py"}).arguments, ElementsAre(python, "--", "-v.py"));
}

TEST_F(Resolve, SaysHowToMakeAFileRunnable) {
  add("wrapper.sh", "#!/bin/sh\n");
  EXPECT_THAT([&] { call({"./wrapper.sh"}); }, ThrowsMessage<Error>(HasSubstr("chmod +x")));
  add("bare", "echo\n", true);
  EXPECT_THAT([&] { call({"./bare"}); }, ThrowsMessage<Error>(HasSubstr("no #! line")));
}

TEST_F(Resolve, ChangesTheEnvironmentByWholeNames) {
  environment.insert(environment.end(), {"A=1", "AB=2", "B=3"});
  request.environment = {{"A", std::nullopt}, {"B", "x=y"}};
  EXPECT_THAT(call({"train.py"}).environment, ElementsAre(environment[0], "AB=2", "B=x=y"));
}

}  // namespace
}  // namespace sonde
