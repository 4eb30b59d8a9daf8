#include "config/stand_in.h"

#include <algorithm>

#include "base/files.h"

namespace sonde {

void stand_in_for_cuda(std::vector<std::string>& environment, bool check) {
  // It holds a sitecustomize module.
  const std::string ours = "PYTHONPATH=" + support_folder() + "/site-packages";
  const auto given = std::ranges::find_if(
      environment, [](const std::string& entry) { return entry.starts_with("PYTHONPATH="); });
  if (given == environment.end()) {
    environment.push_back(ours);
  } else {
    const std::string rest = given->substr(given->find('=') + 1);
    *given = rest.empty() ? ours : ours + ":" + rest;
  }
  if (!check) return;
  std::erase_if(environment,
                [](const std::string& e) { return e.starts_with("SONDE_CPU_CHECK="); });
  environment.emplace_back("SONDE_CPU_CHECK=1");
}

}  // namespace sonde
