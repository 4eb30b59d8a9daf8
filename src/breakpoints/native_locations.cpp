#include "breakpoints/native_locations.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "breakpoints/exceptions.h"
#include "breakpoints/kernel_strings.h"
#include "runtime/agent/paths.h"
#include "target/names.h"

namespace sonde {
namespace {

NativePlace place_in(const Scope& scope, Address address, int line) {
  return {.site = {.function = scope.name,
                   .file = relocated_source(scope.file),
                   .line = line,
                   .address = address},
          .inline_position = {scope.id, line}};
}

NativeMatches find_line(const Location& location, Module& module) {
  NativeMatches matches;
  if (module.debug_info() == nullptr) return matches;
  const std::string real =
      location.file.starts_with('/') ? real_path(location.file) : location.file;
  const auto wanted = [&](const std::string& path) {
    return agent::path_ends_with(path, location.file) ||
           agent::path_ends_with(real_path(relocated_source(path)), real);
  };
  for (const LineMatch& match :
       module.debug_info()->find_line(base_name(location.file), wanted, location.line)) {
    if (is_python_line(location) && !may_move_in_string(match.file, location.line, match.line))
      continue;
    if (match.line == 0) {
      matches.problem =
          fmt::format("{} has no code at or after line {}.", match.file, location.line);
    }
    for (const Address address : module.loaded(match.addresses)) {
      const std::vector<Scope>& scopes = module.scopes_at(address);
      if (contains(scopes.front().linker_name, "sonde_cpu")) continue;
      auto scope = std::ranges::find_if(scopes, [&](const Scope& each) {
        return each.file == match.file && each.line == match.line;
      });
      // The function's opening line has moved past its prologue, or rows share the address.
      const bool moved =
          module.debug_info()->after_prologue(module.in_file(address)) == module.in_file(address) &&
          scopes.size() == 1 && scopes[0].line > match.line;
      if (scope == scopes.end()) scope = std::ranges::find(scopes, match.file, &Scope::file);
      if (scope == scopes.end()) scope = scopes.begin();
      NativePlace place = place_in(*scope, address, moved ? scope->line : match.line);
      place.site.file = relocated_source(match.file);
      if (scope->file != match.file) place.inline_position.line = 0;
      matches.places.push_back(place);
    }
  }
  return matches;
}

// A short name such as "forward" or "step" means the user's function. In libraries it must be the
// whole name of one that they export, or look like nothing else.
bool is_meant(const Symbol& symbol, std::string_view pattern, bool is_users) {
  if (contains(symbol.name, ".cold") || contains(symbol.name, ".part") ||
      contains(symbol.name, "._omp_fn.") || contains(symbol.name, "sonde_cpu") ||
      symbol.name.starts_with("_ZT")) {
    return false;
  }
  const bool distinctive = contains(pattern, "_") || contains(pattern, "::");
  if (!is_users && (pattern == "main" || !(symbol.global || distinctive))) return false;
  return name_matches(function_name(symbol.name), pattern, !is_users && !contains(pattern, "::"));
}

void add_cython_functions(const std::string& pattern, Module& module, NativeMatches& matches) {
  for (const Address address : module.loaded(module.debug_info()->find_cython_function(pattern))) {
    const std::vector<Scope>& scopes = module.scopes_at(address);
    matches.places.push_back(place_in(scopes.front(), address, scopes.front().line));
  }
}

// Fortran's names have no case, and only the debug information tells "solve_" from a C function.
void add_fortran_entries(const std::string& pattern, Module& module, std::set<Address>& entries) {
  const std::string lower = lower_case(pattern);
  for (const Symbol& symbol : module.file()->functions_containing(unqualified_name(lower))) {
    if (contains(symbol.name, ".cold") || contains(symbol.name, ".part") ||
        symbol.name.starts_with("_Z"))
      continue;
    const Scope& scope = module.scopes_at(module.loaded(symbol.address)).back();
    if (is_fortran_source(scope.file) && name_matches(scope.name, lower, false))
      entries.insert(symbol.address);
  }
}

NativeMatches find_function(const std::string& pattern, Module& module, bool is_users) {
  if (module.file() == nullptr) return {};
  NativeMatches matches;
  if (contains(pattern, ".")) {
    if (is_users && module.debug_info() != nullptr) add_cython_functions(pattern, module, matches);
    return matches;
  }
  const std::string_view bare = unqualified_name(pattern);
  // Operators and destructors are not spelt out in a symbol.
  const bool spelt = !bare.starts_with("operator") && !bare.starts_with('~');
  const std::string_view scope = std::string_view(pattern).substr(0, pattern.rfind("::"));
  const std::string_view part = spelt ? bare : scope == pattern ? "_Z" : unqualified_name(scope);
  std::set<Address> entries;
  for (const Symbol& symbol : module.file()->functions_containing(part)) {
    if (is_meant(symbol, pattern, is_users)) entries.insert(symbol.address);
  }
  if (is_users) add_fortran_entries(pattern, module, entries);
  if (!entries.empty()) module.download_debug_info();
  DebugInfo* info = is_users || !entries.empty() ? module.debug_info() : nullptr;
  for (const Address entry : entries) {
    const Address address = module.loaded(info != nullptr ? info->after_prologue(entry) : entry);
    const Scope& real = module.scopes_at(address).back();
    matches.places.push_back(place_in(real, address, real.line));
  }
  if (info == nullptr) return matches;
  add_cython_functions(pattern, module, matches);
  std::vector<Address> inlined = info->find_inlined(bare);
  const std::string lower = lower_case(pattern);
  if (inlined.empty() && lower != pattern) inlined = info->find_inlined(unqualified_name(lower));
  for (const Address address : module.loaded(inlined)) {
    for (const Scope& each : module.scopes_at(address)) {
      if (each.inlined &&
          name_matches(each.name, is_fortran_source(each.file) ? lower : pattern, false)) {
        matches.places.push_back(place_in(each, address, each.line));
      }
    }
  }
  return matches;
}

}  // namespace

std::vector<Site> function_entries(const std::string& name, const Modules& modules,
                                   const UserCode& user_code) {
  std::vector<Site> sites;
  const Location location{.kind = Location::Kind::function, .name = name};
  for (const ModulePtr& module : modules.all()) {
    for (NativePlace& place : find_in_module(location, *module, user_code).places) {
      const auto symbol = module->file()->function_at(module->in_file(place.site.address));
      // An inlined copy has no entry of its own.
      if (symbol && !module->scopes_at(place.site.address).front().inlined)
        place.site.address = module->loaded(symbol->address);
      sites.insert(user_code.may_be_users(*module) ? sites.begin() : sites.end(), place.site);
    }
  }
  return sites;
}

NativeMatches find_in_module(const Location& location, Module& module, const UserCode& user_code) {
  if (UserCode::glue_of(module) == "Sonde") return {};
  if (location.kind == Location::Kind::exception) {
    NativeMatches matches;
    for (const Address entry : throwing_entries(location, module)) {
      matches.places.push_back(place_in(module.scopes_at(entry).back(), entry, 0));
    }
    return matches;
  }
  if (is_python_line(location) && !is_compiled_at_run_time(module)) return {};
  if (location.kind == Location::Kind::line) return find_line(location, module);
  if (location.kind == Location::Kind::function) {
    const bool installed = contains(module.path(), "-packages/") &&
                           (module.file() == nullptr || !module.file()->has_debug_info());
    return find_function(location.name, module, user_code.may_be_users(module) && !installed);
  }
  if (location.kind != Location::Kind::address || !module.contains(location.address)) return {};
  const Scope& scope = module.scopes_at(location.address).front();
  return {.places = {place_in(scope, location.address, scope.line)}};
}

}  // namespace sonde
