#include "runtime/agent/python/watched_values.h"

#include <algorithm>
#include <atomic>

#include "runtime/agent/python/helper.h"
#include "runtime/agent/python/watch.h"

namespace sonde::agent::python {
namespace {

std::atomic<bool> has_watches = false;
std::atomic<bool> has_enabled_watches = false;

}  // namespace

bool watches_values() {
  return has_enabled_watches.load(std::memory_order_relaxed);
}

std::vector<Change> changed_values() {
  const Ref found = call_helper(
      "call_part", api.Py_BuildValue("(ssO)", "watching", "changes", api.PyEval_GetFrame()));
  std::vector<Change> changes;
  for (Object* each : items_of(found.get())) {
    const std::vector<Object*> fields = items_of(each);
    changes.push_back({static_cast<int>(api.PyLong_AsLong(fields[0])), bytes_of(fields[1]),
                       bytes_of(fields[2]), api.PyObject_IsTrue(fields[3]) == 1});
  }
  return changes;
}

void follow_watches() {
  const std::shared_ptr<const TracingConfig> config = current_config();
  if (!has_watches.exchange(!config->watches.empty()) && config->watches.empty()) return;
  has_enabled_watches = std::ranges::any_of(config->watches, &PythonWatch::enabled);
  const Ref all(api.Py_BuildValue("[]"));
  for (const PythonWatch& each : config->watches)
    checked(api.PyObject_CallMethod(all.get(), "append", "((iiN))", each.id, each.enabled ? 1 : 0,
                                    new_bytes(each.condition)));
  call_helper("call_part", api.Py_BuildValue("(ssO)", "watching", "follow", all.get()));
}

}  // namespace sonde::agent::python
