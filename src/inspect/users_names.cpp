#include "inspect/users_names.h"

#include <set>

#include "target/debug_info.h"
#include "target/names.h"

namespace sonde {
namespace {

constexpr std::size_t most_completions = 500;

}  // namespace

std::vector<std::string> users_functions(const std::vector<ModulePtr>& modules, UserCode& user_code,
                                         std::string_view prefix) {
  std::set<std::string> names;
  for (const ModulePtr& module : modules) {
    for (const Symbol& symbol : module->file()->functions_containing(unqualified_name(prefix))) {
      if (names.size() >= most_completions) break;
      const std::string name = function_name(symbol.name);
      if (name.starts_with(prefix) &&
          user_code.is_users(*module, module->scopes_at(module->loaded(symbol.address)).back())) {
        names.insert(name);
      }
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> users_variables(const std::vector<ModulePtr>& modules,
                                         const std::string& library, std::string_view prefix) {
  std::set<std::string> names;
  for (const ModulePtr& module : modules) {
    if (module->path() != library) continue;
    for (const Symbol& symbol : module->file()->variables_containing(unqualified_name(prefix))) {
      if (names.size() >= most_completions) break;
      const std::string name = function_name(symbol.name);
      // The rest are the compiler's own: vtables, guards, and the statics of functions.
      const bool is_reserved = name.starts_with('_') && !prefix.starts_with('_');
      const bool is_plain = !is_reserved && name.find_first_of(" (<") == std::string::npos &&
                            !symbol.name.starts_with("_ZZ") &&
                            symbol.name.find('.') == std::string::npos;
      if (is_plain && name.starts_with(prefix)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> users_sources(const std::vector<ModulePtr>& modules, UserCode& user_code) {
  std::set<std::string> files;
  for (const ModulePtr& module : modules) {
    for (const std::string& path : module->debug_info()->main_sources()) {
      if (user_code.is_users_source(path)) files.insert(path);
    }
  }
  return {files.begin(), files.end()};
}

}  // namespace sonde
