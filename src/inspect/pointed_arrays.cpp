#include "inspect/pointed_arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "runtime/cpu/module_image.h"
#include "values/python.h"

namespace sonde {
namespace {

struct ArrayVariable {
  std::string name;
  values::Array array;
};

// By where each starts. Of several, the largest is kept, and then the one nearest to the launch.
std::map<Address, ArrayVariable> arrays_of_callers(Inferior& inferior,
                                                   const std::vector<StackFrame>& frames) {
  std::map<Address, ArrayVariable> arrays;
  for (const StackFrame& frame : frames) {
    if (!frame.python || frame.shown.hidden()) continue;
    for (const auto& [name, value] : inferior.python()->locals(*frame.python)) {
      auto array = value.exact ? std::nullopt : values::python_array(inferior.memory, value.object);
      if (!array || array->count() == 0) continue;
      const auto known = arrays.find(array->data);
      if (known == arrays.end() || known->second.array.count() < array->count())
        arrays[array->data] = {name, *array};
    }
  }
  return arrays;
}

}  // namespace

void add_pointed_arrays(Inferior& inferior, const values::Scene& scene, const FrameRef& frame,
                        std::span<values::Shown> all) {
  const auto is_pointer = [](const values::Shown& each) { return each.address && !each.array; };
  if (std::ranges::none_of(all, is_pointer)) return;
  const std::vector<StackFrame>& frames = inferior.stack(frame.thread).frames;
  if (frame.index >= frames.size() ||
      !contains(frames[frame.index].shown.library, sonde_cpu::module_image::cache_name))
    return;
  const std::map<Address, ArrayVariable> arrays = arrays_of_callers(inferior, frames);
  for (values::Shown& each : all) {
    const auto found = is_pointer(each) ? arrays.find(*each.address) : arrays.end();
    if (found == arrays.end()) continue;
    each.array = found->second.array;
    each.text += fmt::format(" -> `{}` {}", found->second.name,
                             values::array_text(scene, found->second.array));
  }
}

}  // namespace sonde
