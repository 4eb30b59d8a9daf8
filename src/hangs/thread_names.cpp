#include "hangs/thread_names.h"

#include "hangs/waits.h"
#include "target/procfs.h"

namespace sonde {

std::map<ThreadId, std::string> python_thread_names(Inferior& inferior,
                                                    const std::vector<ThreadId>& threads) {
  std::map<ThreadId, std::string> names;
  if (threads.size() < 2 || inferior.python() == nullptr) return names;
  const std::map<Address, std::string> by_pthread = inferior.python()->thread_names();
  if (by_pthread.empty()) return names;
  std::map<ThreadId, std::string> by_inner_id;
  for (const auto& [pthread, name] : by_pthread) {
    by_inner_id[inner_id_of(inferior.memory, pthread)] = name;
  }
  // A running thread's registers are out of reach, but its record has its id.
  const bool is_snapshot = inferior.backend && !inferior.backend->can_resume();
  const bool is_contained = !is_snapshot && procfs::inner_id(inferior.id) != inferior.id;
  for (const ThreadId thread : threads) {
    const Address pthread = is_snapshot ? inferior.registers(thread).thread_pointer : 0;
    const auto named = by_inner_id.find(pthread != 0   ? inner_id_of(inferior.memory, pthread)
                                        : is_contained ? procfs::inner_id(thread)
                                                       : thread);
    if (named != by_inner_id.end()) names[thread] = named->second;
  }
  return names;
}

}  // namespace sonde
