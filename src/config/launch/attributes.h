#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace sonde {

// Where an entry comes from.
struct Workspace {
  std::string folder;
  const nlohmann::json* file = nullptr;  // the whole launch.json, if Sonde read it itself
};

// One entry's attributes. It remembers which were asked for, so that the rest can be named.
// A null value counts as absent. Wrong types throw ErrorCode::usage.
class Attributes {
 public:
  Attributes(const nlohmann::json& entry, Workspace workspace);

  [[nodiscard]] const Workspace& workspace() const { return workspace_; }
  // Unlike the others, it does not count as a use.
  [[nodiscard]] bool has(const std::string& name) const;

  const nlohmann::json* value(const std::string& name);
  // With variables filled in. An empty string counts as absent.
  std::optional<std::string> text(const std::string& name);
  std::optional<bool> flag(const std::string& name);
  std::vector<std::string> texts(const std::string& name);
  // The items of a list of objects.
  std::vector<Attributes> objects(const std::string& name);

  // A string, number or boolean of the attribute `name`, with variables filled in. Those that
  // belong to no editor, such as ${PYTHONPATH}, are left as they are.
  [[nodiscard]] std::string expand(const nlohmann::json& scalar, const std::string& name) const;

  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  [[nodiscard]] const nlohmann::json* find(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;

  const nlohmann::json* entry_;
  Workspace workspace_;
  std::set<std::string> used_;
};

// "`name` must be `expected`".
Error wrong_attribute(std::string_view name, std::string_view expected);

}  // namespace sonde
