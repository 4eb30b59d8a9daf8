#include "config/launch/jsonc.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

using namespace std::string_view_literals;

constexpr int deepest_nesting = 100;
constexpr std::array typographic_quotes = {"\u201c"sv, "\u201d"sv, "\u201e"sv, "\u2018"sv,
                                           "\u2019"sv, "\u00ab"sv, "\u00bb"sv, "\uff02"sv};
// They come with text that was copied from a web page, and VS Code takes them for blanks.
constexpr std::array invisible_blanks = {"\u00a0"sv, "\u200b"sv, "\u2009"sv,
                                         "\u202f"sv, "\u3000"sv, "\ufeff"sv};

template <class List>
std::string_view leading(std::string_view text, const List& candidates) {
  for (const std::string_view candidate : candidates) {
    if (text.starts_with(candidate)) return candidate;
  }
  return {};
}

// Overwrites what JSON lacks with spaces, so that the parser's offsets still point into the file.
class Cleaner {
 public:
  Cleaner(const std::string& text, const std::string& file)
      : original_(text), file_(file), text_(text) {}

  std::string clean() {
    while (at_ < text_.size()) advance();
    return std::move(text_);
  }

  [[nodiscard]] Error error_at(std::size_t offset, std::string_view cause,
                               std::string remedy) const {
    const std::string_view before = std::string_view(original_).substr(0, offset);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    const auto column = std::ranges::count_if(line, [](char c) { return (c & 0xc0) != 0x80; });
    return {
        ErrorCode::usage,
        fmt::format("{}:{}:{}: {}", file_, std::ranges::count(before, '\n') + 1, column + 1, cause),
        std::move(remedy)};
  }

 private:
  [[nodiscard]] std::string_view rest() const { return std::string_view(text_).substr(at_); }

  void blank(std::size_t count) {
    count = std::min(count, text_.size() - at_);
    text_.replace(at_, count, count, ' ');
    at_ += count;
  }

  void advance() {
    if (rest().starts_with("//")) {
      blank(rest().find_first_of("\r\n"));
    } else if (rest().starts_with("/*")) {
      const std::size_t end = rest().find("*/", 2);
      if (end == std::string_view::npos) {
        throw error_at(at_, "this comment never ends", "Close it with */.");
      }
      blank(end + 2);
    } else if (const auto space = leading(rest(), invisible_blanks); !space.empty()) {
      blank(space.size());
    } else if (!leading(rest(), typographic_quotes).empty()) {
      throw typographic_quote(at_);
    } else if (contains(" \t\r\n", rest().substr(0, 1))) {
      ++at_;
    } else {
      token();
    }
  }

  void token() {
    const char first = text_[at_];
    if (first == '`') throw error_at(at_, "this is Markdown, not JSON", "Remove the backticks.");
    if (first == '}' || first == ']') {
      if (text_[last_token_] == ',') text_[last_token_] = ' ';
      --depth_;
    } else if ((first == '{' || first == '[') && ++depth_ > deepest_nesting) {
      throw error_at(at_, "the brackets nest too deeply", "Check that this is a launch.json.");
    }
    last_token_ = at_++;
    if (first == '"') skip_string();
  }

  void skip_string() {
    std::size_t stray_quote = 0;
    for (; at_ < text_.size() && text_[at_] != '\n'; ++at_) {
      if (text_[at_] == '"') {
        ++at_;
        // In `"type”: "sonde"`, the string ends at the quote that should have begun the next one.
        const bool runs_on = at_ < text_.size() && !contains(" \t\r\n,:]}/", rest().substr(0, 1));
        if (stray_quote != 0 && runs_on) throw typographic_quote(stray_quote);
        return;
      }
      if (stray_quote == 0 && !leading(rest(), typographic_quotes).empty()) stray_quote = at_;
      if (text_[at_] == '\\') ++at_;
    }
    if (stray_quote != 0) throw typographic_quote(stray_quote);
    throw error_at(last_token_, "this string does not end on its line", "Close it with \".");
  }

  [[nodiscard]] Error typographic_quote(std::size_t offset) const {
    const auto quote = leading(std::string_view(original_).substr(offset), typographic_quotes);
    return error_at(offset, fmt::format("{} is a typographic quote", quote),
                    "Replace it, and any others, with a plain \".");
  }

  const std::string& original_;
  const std::string& file_;
  std::string text_;
  std::size_t at_ = 0;
  std::size_t last_token_ = 0;
  int depth_ = 0;
};

// The library's message without its own idea of the position.
std::string reason_of(const nlohmann::json::exception& failure) {
  std::string_view message = failure.what();
  if (const std::size_t dash = message.find(" - "); dash != std::string_view::npos) {
    message.remove_prefix(dash + 3);
  }
  return printable(message.substr(0, message.find("; last read")));
}

}  // namespace

nlohmann::json parse_jsonc(std::string text, const std::string& file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || contains(text, "\0"sv)) {
    throw Error(ErrorCode::usage, fmt::format("{} is UTF-16 or not text", file),
                "Save it as UTF-8.");
  }
  if (text.starts_with("\ufeff")) text.erase(0, 3);
  Cleaner cleaner(text, file);
  try {
    return nlohmann::json::parse(cleaner.clean());
  } catch (const nlohmann::json::parse_error& failure) {
    const std::string reason = reason_of(failure);
    throw cleaner.error_at(failure.byte - 1, reason,
                           contains(reason, "UTF-8") ? "Save the file as UTF-8."
                                                     : "Correct the JSON at or before that place.");
  } catch (const nlohmann::json::out_of_range&) {
    throw Error(ErrorCode::usage, fmt::format("{} holds a number that is too large", file));
  }
}

}  // namespace sonde
