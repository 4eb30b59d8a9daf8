#include "runtime/agent/python/verdicts.h"

#include <unordered_map>

#include "runtime/agent/python/events.h"
#include "runtime/agent/python/exceptions.h"
#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/source_files.h"
#include "runtime/agent/python/watch.h"
#include "runtime/agent/support.h"

namespace sonde::agent::python {
namespace {

struct Judged {
  Ref code;  // so that its address isn't reused
  Verdict verdict;
};

constexpr std::size_t fewest_pruned = 256;

struct Verdicts {
  std::unordered_map<Object*, Judged> by_code;
  std::size_t prune_at = fewest_pruned;
};

constexpr std::size_t most_verdicts = 50'000;
bool greenlets = false;

Verdict consider(Object* code, Object* globals) {
  const Unobserved unobserved;
  if (!greenlets && name_of(code) == "<module>") {
    greenlets = file_of(code)->path.ends_with("/greenlet/__init__.py");
  }
  const Needs needs = globals != nullptr ? needs_at_start(code, globals) : needs_of(code);
  Verdict verdict{.every_line = needs.lines || needs.starts};
  if (!verdict.every_line && needs.breakpoint_lines) {
    const std::shared_ptr<const SourceFile> file = file_of(code);
    const Ref lines = call_helper("lines_of", api.Py_BuildValue("(O)", code));
    for (Object* each : items_of(lines.get())) {
      const auto line = static_cast<int>(api.PyLong_AsLong(each));
      if (file->by_line.contains(line)) verdict.lines.push_back(line);
    }
  }
  verdict.traced = verdict.every_line || !verdict.lines.empty() || wants_raises();
  return verdict;
}

// Lets go of the code that only this table keeps alive. A code object starts with its reference
// count in the versions that are traced in this way.
void prune(Verdicts& verdicts) {
  std::vector<Ref> unused;  // released last, since that can run Python
  for (auto each = verdicts.by_code.begin(); each != verdicts.by_code.end();) {
    const bool is_unused = field<long>(each->first, 0) == 1;
    if (is_unused) unused.push_back(std::move(each->second.code));
    each = is_unused ? verdicts.by_code.erase(each) : std::next(each);
  }
  recent_verdicts = {};
  verdicts.prune_at = 2 * verdicts.by_code.size() + fewest_pruned;
}

}  // namespace

const Verdict& judge(Object* code, Object* globals) {
  auto& verdicts = the<Verdicts>().by_code;
  if (verdicts.size() >= most_verdicts) forget_verdicts();
  if (verdicts.size() >= the<Verdicts>().prune_at) prune(the<Verdicts>());
  // Considering runs Python, and then another thread may bring a new configuration.
  while (!verdicts.contains(code)) {
    const std::uint64_t epoch = watch_epoch();
    Verdict verdict = consider(code, globals);
    if (epoch == watch_epoch())
      verdicts.try_emplace(code, Judged{Ref::to(code), std::move(verdict)});
  }
  recent_verdict(code) = {code, &verdicts[code].verdict};
  return *recent_verdict(code).verdict;
}

bool uses_greenlets() {
  return greenlets;
}

void forget_verdicts() {
  recent_verdicts = {};
  the<Verdicts>().prune_at = fewest_pruned;
  std::exchange(the<Verdicts>().by_code, {});
  Object* modules = api.PySys_GetObject("modules");
  greenlets = modules != nullptr && api.PyDict_GetItemString(modules, "greenlet") != nullptr;
}

void abandon_verdicts() {
  recent_verdicts = {};
  for (auto& [code, judged] : std::exchange(the<Verdicts>().by_code, {})) judged.code.release();
}

}  // namespace sonde::agent::python
