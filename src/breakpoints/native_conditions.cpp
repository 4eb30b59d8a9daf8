#include "breakpoints/native_conditions.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "expr/evaluator.h"
#include "expr/fortran/evaluator.h"
#include "target/cython.h"

namespace sonde {

std::string NativeConditions::problem_at(const Sites::Bound& site, const std::string& condition) {
  // Its names are known only in a frame.
  if (CythonMap::is_source(site.place.site.file)) return {};
  const Address address = site.place.site.address;
  const auto problem_in_gdb = [&](const std::string& text) {
    inferior_.load_symbols(*site.module, true);
    return inferior_.backend->check_condition(address, text);
  };
  const std::vector<Scope>& scopes = site.module->scopes_at(address);
  const auto scope = std::ranges::find(scopes, site.place.inline_position.scope, &Scope::id);
  std::optional<expr::Names> names =
      expr::Names::at(*site.module, address, scope != scopes.end() ? scope - scopes.begin() : 0);
  expr::Temporaries none(inferior_.memory);
  MachineFrame place{.module = site.module};
  place.registers.set(arch::pc_register, address);
  const auto fortran =
      expr::fortran::Scope::at(place, scope != scopes.end() ? scope - scopes.begin() : 0, none);
  if (!names && !fortran) return problem_in_gdb(condition);
  try {
    if (fortran) {
      const std::string name =
          expr::fortran::unknown_name(expr::fortran::parse(condition), *fortran);
      return name.empty() ? "" : "No symbol \"" + name + "\" in current context.";
    }
    const auto meaning_of = [&](const std::string& name) { return names->meaning_of(name); };
    // gdb knows the symbols of other libraries too.
    for (const std::string& name :
         expr::unknown_names(expr::parse(condition, names->language(), meaning_of), *names)) {
      if (std::string problem = problem_in_gdb(name); contains(problem, "in current context"))
        return problem;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::evaluation) throw;
    return error.cause();
  }
  return {};
}

void NativeConditions::check(const Sites& sites, bool refuse_unknown_names) {
  for (const Breakpoint& breakpoint : table_.listed()) {
    const std::string& condition = breakpoint.request.condition;
    // A name can bind in Python too, and the condition may be meant for that.
    const bool only_native = breakpoint.request.location.kind == Location::Kind::line ||
                             !may_be_python(breakpoint.request.location);
    if (condition.empty() || !only_native || checked_[breakpoint.id] == condition) continue;
    const std::vector<Sites::Bound> bound = sites.of(breakpoint.id);
    if (bound.empty()) continue;
    checked_[breakpoint.id] = condition;
    std::string problem;
    const bool fits_nowhere = std::ranges::none_of(bound, [&](const Sites::Bound& site) {
      problem = problem_at(site, condition);
      return problem.empty();
    });
    const bool refused = contains(problem, "syntax error") ||
                         (refuse_unknown_names && contains(problem, "in current context"));
    if (fits_nowhere && refused) table_.on_malformed(breakpoint.id, problem);
  }
}

}  // namespace sonde
