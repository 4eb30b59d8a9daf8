#include "config/launch/file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/error.h"
#include "config/launch/jsonc.h"
#include "config/launch/settings_file.h"

namespace sonde {
namespace {

using Json = nlohmann::json;
using Entries = std::vector<const Json*>;

constexpr std::array accepted_types = {"sonde",     "debugpy", "python",
                                       "pythoncpp", "cppdbg",  "cuda-gdb"};
constexpr const char* types =
    "Sonde takes the types sonde, debugpy, python, pythoncpp, cppdbg and cuda-gdb.";

std::string label(const Json& entry, const char* key) {
  return entry.contains(key) && entry[key].is_string() ? entry[key].get<std::string>() : "";
}

bool is_accepted(const Json& entry) {
  return std::ranges::find(accepted_types, label(entry, "type")) != accepted_types.end();
}

template <class Test>
Entries entries_where(const Json& file, Test test) {
  Entries found;
  for (const Json& entry : file.at("configurations")) {
    if (test(entry)) found.push_back(&entry);
  }
  return found;
}

std::string names_of(const Entries& entries) {
  std::string names;
  for (const Json* entry : entries) {
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", label(*entry, "name"));
  }
  return names;
}

Error wrong_type(const Json& entry) {
  return {ErrorCode::usage,
          fmt::format(R"("{}" has the type "{}")", label(entry, "name"), label(entry, "type")),
          types};
}

}  // namespace

Json load_launch_file(const std::string& path) {
  std::optional<std::string> text = read_settings_file(path);
  if (!text) {
    throw Error(ErrorCode::usage, system_error("cannot read " + path).cause(),
                "Name a launch.json, such as .vscode/launch.json.");
  }
  Json file = parse_jsonc(std::move(*text), path);
  if (file.contains("launch")) file = Json(file["launch"]);
  if (file.contains("type")) file = {{"configurations", Json::array({file})}};
  if (!file.contains("configurations") || !file["configurations"].is_array()) {
    throw Error(ErrorCode::usage, fmt::format("{} has no list of \"configurations\"", path),
                "Check that it is a launch.json.");
  }
  return file;
}

const Json& find_configuration(const Json& file, const std::string& name) {
  const Entries accepted = entries_where(file, is_accepted);
  if (name.empty()) {
    const Json& all = file.at("configurations");
    if (all.empty()) throw Error(ErrorCode::usage, "the list of configurations is empty");
    if (accepted.empty()) throw wrong_type(all.front());
    const Entries pairs =
        entries_where(file, [](const Json& entry) { return entry.contains("pythonLaunchName"); });
    if (accepted.size() == 1) return *accepted.front();
    if (pairs.size() == 1 && accepted.size() <= 3) return *pairs.front();
    throw Error(ErrorCode::usage, "there are several configurations: " + names_of(accepted),
                "Choose one with --config FILE:NAME.");
  }
  const Entries named =
      entries_where(file, [&](const Json& entry) { return label(entry, "name") == name; });
  if (named.empty()) {
    throw Error(ErrorCode::usage, fmt::format("there is no configuration called \"{}\"", name),
                accepted.empty() ? types : fmt::format("There are: {}.", names_of(accepted)));
  }
  if (named.size() > 1) {
    throw Error(ErrorCode::usage, fmt::format("several configurations are called \"{}\"", name),
                "Give each a name of its own.");
  }
  if (!is_accepted(*named.front())) throw wrong_type(*named.front());
  return *named.front();
}

}  // namespace sonde
