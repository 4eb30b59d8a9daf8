#include "model/process_set.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sonde {

void ProcessSet::add(const ProcessInfo& process) {
  if (!ids_.empty() && ids_.back() == process.id) return;  // another of its threads
  ids_.push_back(process.id);
  if (process.is_rank && process.rank) {
    ranks_.push_back(*process.rank);
  } else {
    others_.push_back(system_id(process));
  }
}

std::string ProcessSet::name() const {
  constexpr std::size_t most_listed = 4;
  std::string name = ranks_.empty() ? "" : ranks().name();
  if (others_.empty()) return name;
  if (!name.empty()) name += " and ";
  if (others_.size() > most_listed)
    return name + fmt::format("{} {}processes", others_.size(), name.empty() ? "" : "other ");
  return name +
         fmt::format("process{} {}", others_.size() > 1 ? "es" : "", fmt::join(others_, ","));
}

std::string name_of(const ProcessInfo& process) {
  std::string name = fmt::format("process {}", system_id(process));
  if (process.rank)
    name = fmt::format("{}rank {}", process.is_rank ? "" : name + " of ", *process.rank);
  return process.host.empty() ? name : name + " on " + process.host;
}

}  // namespace sonde
