#include "target/python_processes.h"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "target/lineage.h"
#include "target/procfs.h"

namespace sonde {

bool runs_python(ProcessId process) {
  return base_name(procfs::executable(process)).starts_with("python") ||
         contains(read_file(fmt::format("/proc/{}/maps", process)).value_or(""), "/libpython");
}

std::vector<ProcessId> python_descendants_of(ProcessId root) {
  std::set<ProcessId> own;
  for (ProcessId each = getpid(); each != 0; each = procfs::parent(each)) own.insert(each);
  for (const Descendant& each : descendants_of({getpid()})) own.insert(each.id);
  std::vector<ProcessId> found;
  for (const Descendant& each : descendants_of({root})) {
    if (!own.contains(each.id) && runs_python(each.id)) found.push_back(each.id);
  }
  return found;
}

}  // namespace sonde
