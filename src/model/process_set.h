#pragma once

#include <string>
#include <vector>

#include "model/model.h"

namespace sonde {

// Some processes, as people speak of them: ranks by rank, and the rest by id.
class ProcessSet {
 public:
  void add(const ProcessInfo& process);

  [[nodiscard]] const std::vector<ProcessId>& ids() const { return ids_; }
  [[nodiscard]] std::size_t size() const { return ids_.size(); }
  [[nodiscard]] RankSet ranks() const { return RankSet::of(ranks_); }
  // "ranks 0-2", "process 41" or "rank 3 and 12 other processes"
  [[nodiscard]] std::string name() const;

 private:
  std::vector<ProcessId> ids_;
  std::vector<int> ranks_;
  std::vector<ProcessId> others_;
};

// What its own host calls it.
inline ProcessId system_id(const ProcessInfo& process) {
  return process.host.empty() ? process.id : process.id_on_host;
}

// "rank 1", "process 41 of rank 1" or "process 41", and " on HOST" if it has joined from one.
std::string name_of(const ProcessInfo& process);

}  // namespace sonde
