#include "stack/kernel_stubs.h"

#include <algorithm>

#include "base/text.h"

namespace sonde {
namespace {

// StopInfo them reads every symbol, and a step asks about each of its frames.
const std::vector<std::string>& stubs_in(Module& module) {
  static std::map<std::weak_ptr<ElfFile>, std::vector<std::string>, std::owner_less<>> known;
  const std::shared_ptr<ElfFile> file = module.shared_file();
  const auto [entry, added] = known.try_emplace(file);
  if (added && file) {
    for (const Symbol& each : file->functions_containing("__device_stub__")) {
      entry->second.emplace_back(each.name);
    }
  }
  return entry->second;
}

// nvcc's stub calls a second one, which has the first's linker name in its own.
bool is_stub(Module& module, const std::string& name) {
  if (contains(name, "_device_stub_")) return true;
  const std::string called =
      "__device_stub_" +
      (name.starts_with("_Z") ? name : "_Z" + std::to_string(name.size()) + name);
  return std::ranges::any_of(stubs_in(module),
                             [&](const std::string& each) { return contains(each, called); });
}

}  // namespace

bool is_launch_glue(const Module& module, const Scope& scope) {
  if (scope.name.starts_with("__cudaLaunchKernel") || scope.name.starts_with("cudaLaunchKernel")) {
    return true;
  }
  // A module reads its file on first use, and is otherwise left as it was.
  return is_stub(const_cast<Module&>(module),  // NOLINT(*const-cast)
                 scope.linker_name.empty() ? scope.name : scope.linker_name);
}

bool stands_for_device_code(const Location& location, Module& module, const Site& site) {
  if (location.kind == Location::Kind::address || stubs_in(module).empty()) return false;
  const std::optional<Symbol> function = module.file()->function_at(module.in_file(site.address));
  if (!function) return false;
  if (is_stub(module, std::string(function->name))) return true;
  // The line has no code on the host, and has slid into a later function.
  const Scope& opening = module.scopes_at(module.loaded(function->address)).back();
  return location.kind == Location::Kind::line && opening.file == site.file &&
         opening.line > location.line + 1;
}

}  // namespace sonde
