#include "breakpoints/native_conditions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "target/cython.h"

namespace sonde {

std::string NativeConditions::problem_at(const Sites::Bound& site, const std::string& condition) {
  // Its names are known only in a frame.
  if (CythonMap::is_source(site.place.site.file)) return {};
  gdb::Tracer& tracer = *inferior_.tracer;
  tracer.load_symbols(*site.module, site.module == inferior_.modules().executable());
  if (inferior_.cpu_runtime() != nullptr)
    tracer.load_symbols(*inferior_.cpu_runtime()->runtime(), false);
  const gdb::Answer answer = tracer.client().run(fmt::format(
      "-break-insert -d -c {} *{:#x}", gdb::mi_quote(condition), site.place.site.address));
  if (!answer.error.empty()) return answer.error;
  // Where gdb 13 refuses the breakpoint, cuda-gdb only warns; but it refuses the condition alone.
  const int number = answer.fields["bkpt"]["number"].number();
  return tracer.client()
      .run_all({fmt::format("-break-condition {} {}", number, gdb::mi_quote(condition)),
                fmt::format("-break-delete {}", number)})
      .front()
      .error;
}

void NativeConditions::check(const Sites& sites, bool refuse_unknown_names) {
  for (const Breakpoint& breakpoint : context_.table.listed()) {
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
    if (fits_nowhere && refused) context_.on_malformed(breakpoint.id, problem);
  }
}

}  // namespace sonde
