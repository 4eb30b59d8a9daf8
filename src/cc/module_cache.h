// Modules that were built before. An entry is found by the flags, the tools and the source, and is
// used only while every header that it included is unchanged.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cc/invocation.h"

namespace sonde::cc {

class ModuleCache {
 public:
  ModuleCache(const Invocation& invocation, const std::string& compiler);

  [[nodiscard]] std::optional<std::string> find() const;
  void depend_on_headers_of(std::string_view preprocessed);
  // A cache that can't be written only costs time. Also removes what has long been unused.
  void store(const std::string& image) const;

 private:
  std::string path_;     // empty if the user has no cache
  std::string headers_;  // a line for each: its size and date, and its path
};

}  // namespace sonde::cc
