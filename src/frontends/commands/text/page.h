// Lays out text for a terminal. All text enters through here, and is made printable on the way.
#pragma once

#include <string>
#include <vector>

namespace sonde::commands {

enum class Style { plain, strong, faint, python, native, device, place, name, warning, error };

struct Span {
  std::string text;
  Style style = Style::plain;
};

using Spans = std::vector<Span>;

class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  void line(const Spans& spans);
  // Rows have their cells aligned with each other, across the lines between them.
  void row(const Spans& cells);
  [[nodiscard]] std::string text() const;

 private:
  struct Line {
    Spans spans;
    bool is_row = false;
  };

  void add(Spans spans, bool is_row);

  bool colour_;
  std::vector<Line> lines_;
};

}  // namespace sonde::commands
