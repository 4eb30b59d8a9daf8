#include "config/launch/attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "config/launch/words.h"

namespace sonde {
namespace {

using Json = nlohmann::json;

// Each asks an extension for the selected interpreter. Left empty, Sonde finds the active one.
constexpr std::array interpreter_variables = {
    "command:python.interpreterPath", "config:python.pythonPath", "config:python.interpreterPath",
    "config:python.defaultInterpreterPath"};

constexpr std::array editor_variables = {"file",     "relativeFile", "lineNumber", "selectedText",
                                         "command:", "config:",      "input:",     "execPath"};

std::optional<std::string> default_of_input(const Json* file, std::string_view id) {
  if (file == nullptr || !file->contains("inputs")) return std::nullopt;
  for (const Json& input : file->at("inputs")) {
    const bool named = input.contains("id") && input["id"] == std::string(id);
    if (named && input.contains("default") && input["default"].is_string()) {
      return input["default"].get<std::string>();
    }
  }
  return std::nullopt;
}

}  // namespace

Error wrong_attribute(std::string_view name, std::string_view expected) {
  return {ErrorCode::usage, fmt::format("\"{}\" must be {}", name, expected),
          "Correct it in the launch configuration."};
}

Attributes::Attributes(const Json& entry, Workspace workspace)
    : entry_(&entry), workspace_(std::move(workspace)) {}

const Json* Attributes::find(const std::string& name) const {
  const auto platform = entry_->find("linux");
  const bool overridden = platform != entry_->end() && platform->contains(name);
  const Json& holder = overridden ? *platform : *entry_;
  const auto found = holder.find(name);
  return found == holder.end() || found->is_null() ? nullptr : &*found;
}

bool Attributes::has(const std::string& name) const {
  return find(name) != nullptr;
}

const Json* Attributes::value(const std::string& name) {
  used_.insert(name);
  return find(name);
}

std::optional<std::string> Attributes::text(const std::string& name) {
  const Json* found = value(name);
  if (found == nullptr) return std::nullopt;
  if (!found->is_string()) throw wrong_attribute(name, "a string");
  std::string expanded = expand(*found, name);
  return expanded.empty() ? std::nullopt : std::optional(std::move(expanded));
}

std::optional<bool> Attributes::flag(const std::string& name) {
  const Json* found = value(name);
  if (found == nullptr) return std::nullopt;
  if (!found->is_boolean()) throw wrong_attribute(name, "true or false, with no quotes");
  return found->get<bool>();
}

std::vector<std::string> Attributes::texts(const std::string& name) {
  std::vector<std::string> items;
  if (const Json* found = value(name)) {
    if (!found->is_array()) throw wrong_attribute(name, "a list of strings");
    for (const Json& item : *found) items.push_back(expand(item, name));
  }
  return items;
}

std::vector<Attributes> Attributes::objects(const std::string& name) {
  std::vector<Attributes> items;
  if (const Json* found = value(name)) {
    if (!found->is_array() || !std::all_of(found->begin(), found->end(),
                                           [](const Json& item) { return item.is_object(); })) {
      throw wrong_attribute(name, "a list of objects");
    }
    for (const Json& item : *found) items.emplace_back(item, workspace_);
  }
  return items;
}

std::string Attributes::expand(const Json& scalar, const std::string& name) const {
  if (scalar.is_number() || scalar.is_boolean()) return scalar.dump();
  if (!scalar.is_string()) throw wrong_attribute(name, "made of strings");
  const auto& raw = scalar.get_ref<const std::string&>();
  if (raw.find('\0') != std::string::npos) throw wrong_attribute(name, "free of \\u0000");
  return substitute(raw, [&](std::string_view wanted) {
    auto found = variable(wanted);
    const auto is_start = [&](const char* start) { return wanted.starts_with(start); };
    if (!found && std::ranges::any_of(editor_variables, is_start)) {
      throw Error(
          ErrorCode::usage,
          fmt::format("\"{}\" uses ${{{}}}, which only an editor can fill in", name, wanted),
          "Write the value in its place.");
    }
    return found;
  });
}

std::optional<std::string> Attributes::variable(std::string_view name) const {
  if (name == "workspaceFolder" || name == "workspaceRoot" || name == "cwd") {
    return workspace_.folder;
  }
  if (name == "workspaceFolderBasename") return std::string(base_name(workspace_.folder));
  if (name == "pathSeparator" || name == "/") return "/";
  if (name == "userHome") return variable_after({}, "HOME");
  if (name.starts_with("env:")) return variable_after({}, name.substr(4)).value_or("");
  if (name.starts_with("input:")) return default_of_input(workspace_.file, name.substr(6));
  if (std::ranges::find(interpreter_variables, name) != interpreter_variables.end()) return "";
  return std::nullopt;
}

std::vector<std::string> Attributes::unused() const {
  std::set<std::string> names;
  const auto collect = [&](const Json& object) {
    for (auto item = object.begin(); object.is_object() && item != object.end(); ++item) {
      // Editors add attributes of their own, such as __sessionId.
      if (!used_.contains(item.key()) && !item.key().starts_with("__")) names.insert(item.key());
    }
  };
  collect(*entry_);
  if (entry_->contains("linux")) collect(entry_->at("linux"));
  return {names.begin(), names.end()};
}

}  // namespace sonde
