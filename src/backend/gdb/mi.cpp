#include "backend/gdb/mi.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace sonde::gdb {
namespace {

constexpr int deepest_nesting = 200;

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  MiRecord record() {
    MiRecord record;
    const std::string_view token = take_while("0123456789");
    if (const auto number = parse_integer(token)) record.token = static_cast<int>(*number);
    if (accept('~')) {
      record.kind = MiRecord::Kind::console;
      good_ = accept('"') && string(record.fields.text);
    } else {
      record.kind = accept('^')   ? MiRecord::Kind::result
                    : accept('*') ? MiRecord::Kind::execution
                    : accept('=') ? MiRecord::Kind::notification
                                  : MiRecord::Kind::other;
      record.name = take_until(",");
      while (good_ && accept(',')) item(record.fields.items.emplace_back(), 0);
    }
    return good_ && rest_.empty() ? record : MiRecord{};
  }

 private:
  bool accept(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  std::string_view take(std::size_t count) {
    const std::string_view part = rest_.substr(0, count);
    rest_.remove_prefix(part.size());
    return part;
  }
  std::string_view take_while(std::string_view set) { return take(rest_.find_first_not_of(set)); }
  std::string_view take_until(std::string_view set) { return take(rest_.find_first_of(set)); }

  char escaped() {
    const std::size_t digits = std::min<std::size_t>(rest_.find_first_not_of("01234567"), 3);
    if (digits > 0) {
      unsigned code = 0;
      for (const char digit : take(digits)) code = code * 8 + static_cast<unsigned>(digit - '0');
      return static_cast<char>(code);
    }
    const char letter = take(1).front();
    const std::size_t known = std::string_view("abefnrtv").find(letter);
    return known != std::string_view::npos ? "\a\b\033\f\n\r\t\v"[known] : letter;
  }

  bool string(std::string& text) {
    for (;;) {
      text += take_until("\"\\");
      if (accept('"')) return true;
      if (!accept('\\') || rest_.empty()) return false;
      text += escaped();
    }
  }

  void item(MiValue& value, int depth) {
    value.name = take_until("=\"{[");
    accept('=');
    const bool tuple = rest_.starts_with('{');
    if (accept('"')) {
      good_ = string(value.text);
    } else if (depth < deepest_nesting && (accept('{') || accept('['))) {
      const char closing = tuple ? '}' : ']';
      if (accept(closing)) return;
      do {
        item(value.items.emplace_back(), depth + 1);
      } while (good_ && accept(','));
      good_ = good_ && accept(closing);
    } else {
      good_ = false;
    }
  }

  std::string_view rest_;
  bool good_ = true;
};

}  // namespace

bool MiValue::has(std::string_view item) const {
  return std::ranges::find(items, item, &MiValue::name) != items.end();
}

const MiValue& MiValue::operator[](std::string_view item) const {
  static const MiValue none;
  const auto found = std::ranges::find(items, item, &MiValue::name);
  return found != items.end() ? *found : none;
}

int MiValue::number() const {
  return static_cast<int>(parse_integer(text).value_or(0));
}

MiRecord parse_mi(std::string_view line) {
  return Parser(line).record();
}

std::string mi_quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if (byte < ' ' || byte == 0x7f) {
      quoted += fmt::format("\\{:03o}", byte);
      continue;
    }
    if (each == '"' || each == '\\') quoted += '\\';
    quoted += each;
  }
  return quoted + '"';
}

}  // namespace sonde::gdb
