#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace sonde::cli {

// A run's reports as SARIF 2.1. The file is whole after each call, in case the run is cut short.
// Throws if it can't be written.
class SarifFile {
 public:
  enum class Level { warning, error };

  explicit SarifFile(std::string path);

  void add(Level level, const Stop& stop, const std::vector<Frame>& frames);
  void finish(int status);

 private:
  struct Result {
    Level level;
    Stop stop;
    std::vector<Frame> frames;
  };

  void write() const;

  std::string path_;
  std::vector<Result> results_;
  std::optional<int> status_;
};

}  // namespace sonde::cli
