#include "session/gpu/kernel_stubs.h"

#include <algorithm>

#include "base/text.h"

namespace sonde {

bool stands_for_device_code(const Location& location, Module& module, const NativePlace& place) {
  ElfFile* file = module.file();
  if (file == nullptr || location.kind == Location::Kind::address) return false;
  const std::vector<Symbol> stubs = file->functions_containing("__device_stub__");
  const std::optional<Symbol> function =
      stubs.empty() ? std::nullopt : file->function_at(module.in_file(place.site.address));
  if (!function) return false;
  // nvcc's stub calls a second one, which has the first's linker name in its own.
  const std::string_view name = function->name;
  const std::string called =
      name.starts_with("_Z") ? "__device_stub_" + std::string(name)
                             : "__device_stub__Z" + std::to_string(name.size()) + std::string(name);
  if (contains(name, "device_stub_") ||
      std::ranges::any_of(stubs, [&](const Symbol& each) { return contains(each.name, called); })) {
    return true;
  }
  // The line has no code on the host, and has slid into a later function.
  const Scope& opening = module.scopes_at(module.loaded(function->address)).back();
  return location.kind == Location::Kind::line && opening.file == place.site.file &&
         opening.line > location.line + 1;
}

}  // namespace sonde
