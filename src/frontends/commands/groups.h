#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/process_set.h"

namespace sonde::commands {

// Processes of which the same can be said.
struct Group {
  ProcessSet processes;
  std::string text;
  bool failed = false;  // the text says why there is no answer
};

// Folds equal answers, in the order in which each first came.
class Groups {
 public:
  void add(const ProcessInfo& process, const std::string& text, bool failed = false) {
    const auto [entry, is_new] = index_.emplace(std::pair(text, failed), groups_.size());
    if (is_new) groups_.push_back({.text = text, .failed = failed});
    groups_[entry->second].processes.add(process);
  }
  [[nodiscard]] const std::vector<Group>& all() const { return groups_; }

 private:
  std::vector<Group> groups_;
  std::map<std::pair<std::string, bool>, std::size_t> index_;
};

}  // namespace sonde::commands
