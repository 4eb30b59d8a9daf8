#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "config/launch/entry.h"
#include "config/launch/jsonc.h"
#include "config/launch/words.h"

namespace sonde {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

LaunchEntry entry_of(const std::string& attributes, bool attach = false) {
  return read_editor_entry(parse_jsonc(R"({"workspaceFolder": "/w", )" + attributes + "}", "f"),
                           attach);
}

std::string failure_of(const std::string& attributes, bool attach = false) {
  try {
    entry_of(attributes, attach);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(LaunchJson, CommentsAndCommasAreLeftAloneInStrings) {
  EXPECT_EQ(parse_jsonc("[\"a//b\", /* , */ \"/*,]\\\"“\", // c\r\n]", "f"),
            nlohmann::json::array({"a//b", "/*,]\"“"}));
}

TEST(LaunchJson, FaultsHaveALineAndAColumn) {
  EXPECT_THAT(failure_of("\n\"é\": “x”"), HasSubstr("f:2:6: “ is a typographic quote"));
  EXPECT_THAT(failure_of("\n\"type”: \"sonde\""), HasSubstr("f:2:6: ”"));
  EXPECT_THAT(failure_of("\n\"a\": 1\n\"b\": 2"), HasSubstr("f:3:"));
  EXPECT_THAT(failure_of("\n```json"), HasSubstr("f:2:1: this is Markdown"));
  EXPECT_THAT(failure_of("\n /* "), HasSubstr("f:2:2: this comment never ends"));
}

RC_GTEST_PROP(LaunchJson, AnyTextIsReadOrRefused, ()) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
      "{", "}", "[", "]", ",", ":", "\"", "\\", "//", "/*", "*/", "\n", "“", "1", "\xff"));
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  try {
    const nlohmann::json read = parse_jsonc(text, "f");
    RC_ASSERT(parse_jsonc(read.dump(), "f") == read);
  } catch (const Error& error) {
    RC_ASSERT(error.cause().starts_with("f"));
  }
}

TEST(LaunchEntry, ProcessIdHasManyForms) {
  for (const char* id : {"4711", R"("4711")", R"(" 4711 ")", R"("4711:python")"}) {
    EXPECT_EQ(entry_of(std::string(R"("processId": )") + id, true).attach_to, 4711) << id;
  }
  EXPECT_THAT(failure_of(R"("processId": "${command:pickProcess}")", true), HasSubstr("picker"));
  EXPECT_THAT(failure_of(R"("processId": "")", true), HasSubstr("no process was chosen"));
  EXPECT_THAT(failure_of(R"("processId": -1)", true), HasSubstr("not -1"));
  EXPECT_THAT(failure_of(R"("connect": {"port": 5678})", true), HasSubstr("processId"));
}

TEST(LaunchEntry, AttributesWithNoEffectAreNamedOnce) {
  const LaunchEntry entry = entry_of(
      R"("program": "a.py", "jinja": true, "linux": {"jinja": false, "args": ["l"]},
         "__sessionId": "1", "preLaunchTask": "build",
         "setupCommands": [{"text": "set follow-fork-mode child"}])");
  EXPECT_EQ(entry.notice,
            "These launch attributes have no effect here: jinja, "
            "the setup command `set follow-fork-mode child`");
  EXPECT_THAT(entry.request.arguments, ElementsAre("l"));
}

TEST(LaunchEntry, APairKeepsTheOptionsOfItsHalves) {
  const LaunchEntry entry = entry_of(
      R"("type": "pythoncpp",
         "entirePythonConfig": {"program": "a.py", "serialize": true, "check": true},
         "entireCppConfig": {"device": "cpu"})");
  EXPECT_TRUE(entry.request.serialize);
  EXPECT_TRUE(entry.request.check);
  EXPECT_EQ(entry.request.device, "cpu");
}

TEST(LaunchEntry, VariablesOfAnEditorAreNotPassedOnAsText) {
  EXPECT_THAT(failure_of(R"("program": "${file}")"), HasSubstr("only an editor"));
  EXPECT_EQ(
      entry_of(R"("module": "m", "python": "${command:python.interpreterPath}")").request.python,
      "");
}

TEST(LaunchEntry, AStringOfArgumentsIsSplitAsByAShell) {
  EXPECT_THAT(split_arguments(R"(a\ b "c $V" '$V' "" --x=${V}y)", "/", {{"V", "v w"}}),
              ElementsAre("a b", "c v w", "$V", "", "--x=v wy"));
  EXPECT_THAT(failure_of(R"("module": "m", "args": "a | log")"), HasSubstr("takes a shell"));
  EXPECT_THAT(failure_of(R"("module": "m", "args": "'a")"), HasSubstr("never closed"));
}

std::vector<std::string> redirections_in(const std::string& attributes) {
  const Request request = entry_of(R"("module": "m", )" + attributes).request;
  std::vector<std::string> words = request.arguments;
  for (const auto& [symbol, path] : request.redirections)
    words.push_back("[" + symbol + path + "]");
  return words;
}

TEST(LaunchEntry, RedirectionsAreTakenOutOfTheArguments) {
  EXPECT_THAT(redirections_in(R"("args": "a <in '>' >> 'x y' 2>&1 b")"),
              ElementsAre("a", ">", "b", "[</w/in]", "[>>/w/x y]", "[2>&1]"));
  EXPECT_THAT(redirections_in(R"("args": ["", "<", "in", "<b>", "2>", "/log"])"),
              ElementsAre("", "<b>", "[</w/in]", "[2>/log]"));
  EXPECT_THAT(redirections_in(R"("args": [">", "data"], "console": "internalConsole")"),
              ElementsAre(">", "data"));
  EXPECT_THAT(failure_of(R"("module": "m", "args": ["<"])"), HasSubstr("no one file"));
  EXPECT_THAT(failure_of(R"("module": "m", "args": "a >")"), HasSubstr("no one file"));
  EXPECT_THAT(failure_of(R"("module": "m", "args": "<<END")"), HasSubstr("takes a shell"));
}

TEST(LaunchEntry, TheLongestMappingOfWholePartsWins) {
  const std::vector<PathMapping> mappings = {{"/w/", "/app"}, {"/w/lib", "/opt/lib"}};
  const auto there = [&](const char* path) {
    return map_path(mappings, path, &PathMapping::editor, &PathMapping::program);
  };
  EXPECT_EQ(there("/w/a.py"), "/app/a.py");
  EXPECT_EQ(there("/w/lib/a.py"), "/opt/lib/a.py");
  EXPECT_EQ(there("/w/library/a.py"), "/app/library/a.py");
  EXPECT_EQ(there("/wide/a.py"), std::nullopt);
}

}  // namespace
}  // namespace sonde
