#include "breakpoints/kernel_sites.h"

#include "base/files.h"
#include "base/text.h"

namespace sonde {

bool is_kernel_code(Module& module, Address address) {
  const std::optional<Symbol> function =
      module.file() != nullptr ? module.file()->function_at(module.in_file(address)) : std::nullopt;
  if (!function) return false;
  const Scope opening = module.scopes_at(module.loaded(function->address)).back();
  const std::string source = read_file(opening.file).value_or("");
  const std::vector<std::string_view> lines = split(source, '\n');
  if (opening.line < 1 || opening.line > std::ssize(lines)) return false;
  // The declaration begins after whatever ends before its body's line.
  const std::string_view line = lines[opening.line - 1];
  const auto start = static_cast<std::size_t>(line.data() - source.data());
  const std::size_t after = start == 0 ? 0 : source.find_last_of(";{}", start - 1) + 1;
  const std::string_view head = std::string_view(source).substr(after, start + line.size() - after);
  return contains(head, "__global__") ||
         (contains(head, "__device__") && !contains(head, "__host__"));
}

}  // namespace sonde
