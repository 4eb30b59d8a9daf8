#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/launch/entry.h"
#include "frontends/dap/client.h"
#include "frontends/dap/wire/message.h"

namespace sonde::dap {

// Files and lines, as the editor knows them and as the program does.
class Sources {
 public:
  explicit Sources(const Client& client) : client_(client) {}

  // With `remote`, the editor can't open a file that no mapping covers.
  void configure(const LaunchEntry& entry, bool remote);

  [[nodiscard]] int to_editor(int line) const { return line - 1 + client_.first_line; }
  [[nodiscard]] int from_editor(int line) const { return line - client_.first_line + 1; }

  // The protocol's Source for a file that the session names. One that the editor can't open by
  // its path gets a sourceReference.
  Json describe(const std::string& file);
  // The reverse.
  std::string file_of(const Arguments& source);
  // Where the file lies on this machine today.
  [[nodiscard]] std::string on_disk(const std::string& file) const;

 private:
  const Client& client_;
  bool remote_ = false;
  std::vector<PathMapping> between_machines_;
  std::vector<PathMapping> since_build_;
  // The name under which the editor has a file open, by its real path.
  std::map<std::string, std::string> opened_as_;
  std::vector<std::string> referenced_;  // a sourceReference is an index, plus one
};

}  // namespace sonde::dap
