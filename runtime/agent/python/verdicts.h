// Which code needs the trace function, remembered so that asking costs a few instructions.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

struct Verdict {
  bool traced = false;
  bool every_line = false;  // and its calls, returns and instructions
  std::vector<int> lines;

  [[nodiscard]] bool wants(int line) const {
    return every_line || std::ranges::find(lines, line) != lines.end();
  }
};

struct RecentVerdict {
  Object* code = nullptr;
  const Verdict* verdict = nullptr;
};

inline constinit std::array<RecentVerdict, 1024> recent_verdicts{};

inline RecentVerdict& recent_verdict(Object* code) {
  return recent_verdicts[reinterpret_cast<std::uintptr_t>(code) / 64 % recent_verdicts.size()];
}

const Verdict& judge(Object* code, Object* globals);

// With `globals`, the code is about to run. The result holds until Python next runs.
inline const Verdict& verdict_on(Object* code, Object* globals = nullptr) {
  const RecentVerdict& recent = recent_verdict(code);
  return recent.code == code ? *recent.verdict : judge(code, globals);
}

inline bool is_known_untraced(Object* code) {
  const RecentVerdict& recent = recent_verdict(code);
  return recent.code == code && !recent.verdict->traced;
}

// Whether the program has imported greenlet.
bool uses_greenlets();

void forget_verdicts();
// The same, once the interpreter has ended.
void abandon_verdicts();

}  // namespace sonde::agent::python
