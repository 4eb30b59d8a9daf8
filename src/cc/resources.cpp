#include "cc/resources.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"
#include "cc/tokens.h"

namespace sonde::cc {
namespace {

struct SizedVariable {
  const DeclaredVariable* declared;
  std::int64_t size;
};
using SizedVariables = std::vector<SizedVariable>;

// A mangled symbol has the variable's name as its last long word, and its function's before that.
const DeclaredVariable* declaration_of(std::string_view symbol,
                                       const std::vector<DeclaredVariable>& variables) {
  const auto mangled = [](const std::string& name) { return std::to_string(name.size()) + name; };
  const DeclaredVariable* found = nullptr;
  for (const DeclaredVariable& variable : variables) {
    const std::string word = mangled(variable.name);
    const std::size_t at = symbol.starts_with("_Z") ? symbol.rfind(word) : std::string_view::npos;
    const bool is_last =
        at != std::string_view::npos && !symbol.starts_with("_ZG") &&
        symbol.find_first_not_of("E_0123456789", at + word.size()) == std::string_view::npos;
    if (symbol != variable.name && !is_last) continue;
    if (found == nullptr || contains(symbol, mangled(variable.function))) found = &variable;
  }
  return found;
}

std::int64_t total_size(const SizedVariables& variables) {
  return std::accumulate(variables.begin(), variables.end(), std::int64_t{0},
                         [](std::int64_t sum, const SizedVariable& one) { return sum + one.size; });
}

void require_within(SizedVariables variables, std::int64_t limit, std::string_view what,
                    std::string_view remedy) {
  const std::int64_t total = total_size(variables);
  if (total <= limit) return;
  std::ranges::stable_sort(variables, std::ranges::greater(), &SizedVariable::size);
  std::string list;
  for (const auto& [declared, size] : variables)
    list += fmt::format("{}{}: {}", list.empty() ? "" : ", ", declared->name, size);
  throw SourceError(variables.front().declared->place,
                    fmt::format("{} takes {} bytes ({}), and a GPU allows {}. {}", what, total,
                                list, limit, remedy));
}

// The symbol that ends just before `end`.
std::string_view symbol_before(std::string_view line, std::size_t end) {
  const std::size_t first = line.find_last_of(" \t*+$", end) + 1;
  const std::string_view symbol = line.substr(first, end - first);
  return symbol.substr(0, symbol.find(".localalias"));
}

// For each function or thread-local variable, the functions that call it or use it.
std::map<std::string_view, std::set<std::string_view>> users_of_symbols(
    const std::vector<std::string_view>& lines) {
  std::map<std::string_view, std::set<std::string_view>> users;
  std::string_view function;
  for (const std::string_view commented : lines) {
    const std::string_view line = commented.substr(0, commented.find("\t#"));
    const std::size_t end = std::min(line.find('@'), line.size());
    if (line.starts_with("\t.type") && line.ends_with("@function")) {
      function = symbol_before(line, line.find(','));
    } else if (line.starts_with('\t') && !line.starts_with("\t.") &&
               (starts_with_one_of(line, {"\tcall", "\tjmp"}) ||
                starts_with_one_of(line.substr(end), {"@tlsgd", "@dtpoff"}))) {
      users[symbol_before(line, end)].insert(function);
    }
  }
  return users;
}

}  // namespace

void check_resources(std::string_view assembly, const DeviceMemory& memory,
                     std::int64_t shared_limit, std::int64_t constant_limit) {
  if (memory.shared.empty() && memory.constant.empty()) return;
  const std::vector<std::string_view> lines = split(assembly, '\n');
  std::map<std::string_view, SizedVariable> shared;
  std::int64_t shared_in_file = 0;
  SizedVariables constant;
  for (const std::string_view line : lines) {
    if (!starts_with_one_of(line, {"\t.size", "\t.comm"}) || !contains(line, ",")) continue;
    const std::string_view symbol = symbol_before(line, line.find(','));
    const std::optional<std::int64_t> size = parse_integer(trim(split(line, ',').at(1)));
    if (!size) continue;
    if (const DeclaredVariable* declared = declaration_of(symbol, memory.shared)) {
      shared[symbol] = {declared, *size};
      shared_in_file += *size;
    }
    const DeclaredVariable* declared = declaration_of(symbol, memory.constant);
    if (declared != nullptr && !symbol.starts_with("_ZZ")) constant.push_back({declared, *size});
  }
  require_within(constant, constant_limit, "this file's constant memory",
                 "Make the largest variables __device__.");
  if (shared_in_file <= shared_limit) return;

  // A launch takes its kernel's address, so no call leads from one kernel to another.
  auto users = users_of_symbols(lines);
  std::map<std::string_view, SizedVariables> by_function;
  for (const auto& [symbol, variable] : shared) {
    std::set<std::string_view> seen;
    for (std::vector<std::string_view> pending = {symbol}; !pending.empty();) {
      const std::set<std::string_view>& callers = users[pending.back()];
      pending.pop_back();
      for (const std::string_view caller : callers) {
        if (!seen.insert(caller).second) continue;
        by_function[caller].push_back(variable);
        pending.push_back(caller);
      }
    }
  }
  for (const auto& [function, variables] : by_function) {
    require_within(variables, shared_limit, "a kernel's static shared memory",
                   "Use less, or make it dynamic and raise the limit with cudaFuncSetAttribute.");
  }
}

}  // namespace sonde::cc
