#include "frontends/commands/text/page.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>

#include "base/text.h"

namespace sonde::commands {
namespace {

// One long name must not push every other row off the screen.
constexpr std::size_t widest_column = 44;

std::string_view code_for(Style style) {
  constexpr std::array codes = {"", "1", "2", "33", "34", "35", "32", "36", "33", "1;31"};
  return codes.at(static_cast<std::size_t>(style));
}

// `text` is valid UTF-8, whatever the user's locale is.
std::size_t width_of(std::string_view text) {
  static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return text.size();
  auto* const previous = uselocale(utf8);
  std::size_t width = 0;
  std::mbstate_t state{};
  while (!text.empty()) {
    wchar_t letter = 0;
    const std::size_t length = std::mbrtowc(&letter, text.data(), text.size(), &state);
    width += std::max(wcwidth(letter), 0);
    text.remove_prefix(std::clamp<std::size_t>(length, 1, text.size()));
  }
  uselocale(previous);
  return width;
}

}  // namespace

void Page::line(const Spans& spans) {
  add(spans, false);
}

void Page::row(const Spans& cells) {
  add(cells, true);
}

void Page::add(Spans spans, bool is_row) {
  for (Span& span : spans) span.text = printable(span.text);
  while (!spans.empty() && spans.back().text.empty()) spans.pop_back();
  lines_.push_back({std::move(spans), is_row});
}

std::string Page::text() const {
  std::vector<std::size_t> widths;
  for (const Line& line : lines_) {
    if (!line.is_row) continue;
    widths.resize(std::max(widths.size(), line.spans.size()));
    for (std::size_t i = 0; i < line.spans.size(); ++i) {
      const std::size_t width = width_of(line.spans[i].text);
      widths[i] = std::max(widths[i], width <= widest_column ? width : 1);
    }
  }
  std::string text;
  for (const Line& line : lines_) {
    for (std::size_t i = 0; i < line.spans.size(); ++i) {
      const Span& span = line.spans[i];
      const bool painted = colour_ && span.style != Style::plain && !span.text.empty();
      if (painted) text.append("\033[").append(code_for(span.style)).append("m");
      text += span.text;
      if (painted) text += "\033[0m";
      if (!line.is_row || i + 1 == line.spans.size() || widths[i] == 0) continue;
      text.append(widths[i] - std::min(widths[i], width_of(span.text)) + 2, ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace sonde::commands
