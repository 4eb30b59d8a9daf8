// Keeps debug and normal builds from taking each other's objects, whatever the build tool.
//
// Every such tool rebuilds a product that is older than its sources. So during a debug build the
// normal products are dated far back, and between debug builds the debug ones are. No content is
// touched, and the true dates are kept in a record.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sonde::build {

class Products {
 public:
  // Begins a debug build in `folder`. Debug products of other `settings` count as normal ones.
  Products(std::string folder, std::string settings);

  // Ends it, and returns the products that it made.
  std::vector<std::string> finish();

 private:
  struct Stamp {
    std::int64_t modified = 0;  // in nanoseconds
    std::int64_t size = 0;
    bool operator==(const Stamp&) const = default;
  };
  using Stamps = std::map<std::string, Stamp>;

  [[nodiscard]] Stamps scan() const;
  [[nodiscard]] std::string record_path() const;
  [[nodiscard]] Stamps read_record() const;
  void write_record(const Stamps& stamps) const;

  std::string folder_;
  std::string settings_;
  Stamps normal_;
  Stamps debug_;
};

// The libraries under `folder` that have one of these names and were written since `start`.
std::vector<std::string> copies_in(const std::string& folder, const std::vector<std::string>& names,
                                   std::int64_t start_seconds);

}  // namespace sonde::build
