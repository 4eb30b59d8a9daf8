// The values that have been printed: $1, $ and $$. Sonde keeps their text and not the objects,
// since holding a Python object would change when it is freed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "session/session.h"

namespace sonde::commands {

class ValueHistory {
 public:
  struct Entry {
    std::string expression;
    Value value;
    FrameKind kind = FrameKind::native;
    int stop = 0;
  };

  void add(std::string expression, Value value, FrameKind kind);
  // A new stop, with what `finish` has returned there.
  void note_stop(const Stop& stop, FrameKind kind);
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  // Null unless the whole text is one reference. Throws if it has no entry.
  [[nodiscard]] const Entry* named_by(std::string_view text) const;
  // With each reference replaced by what has the same value in `frame`. Throws if nothing has.
  [[nodiscard]] std::string expand(std::string_view text, Session& session,
                                   const FrameRef& frame) const;

 private:
  [[nodiscard]] std::string spelling_of(std::string_view reference, Session& session,
                                        const FrameRef& frame) const;

  std::vector<Entry> entries_;
  std::optional<std::size_t> returned_;  // at this stop
  int stop_ = 0;
};

}  // namespace sonde::commands
