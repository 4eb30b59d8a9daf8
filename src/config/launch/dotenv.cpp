#include "config/launch/dotenv.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "config/launch/settings_file.h"
#include "config/launch/words.h"

namespace sonde {
namespace {

std::string with_unix_line_ends(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) result += text[at] == '\r' ? '\n' : text[at];
  }
  return result;
}

// `rest` begins with a quote, and is left after the closing one. Nothing if there is none.
std::optional<std::string> take_quoted(std::string_view& rest) {
  const std::string_view escapes = rest.front() == '"' ? "\\'\"abfnrtv" : "\\'";
  constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
  std::string value;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == rest.front()) {
      rest.remove_prefix(at + 1);
      return value;
    }
    const bool may_escape = rest[at] == '\\' && at + 1 < rest.size();
    const std::size_t escape = may_escape ? escapes.find(rest[at + 1]) : std::string_view::npos;
    value += escape < escapes.size() ? meanings[escape] : rest[at];
    if (escape < escapes.size()) ++at;
  }
  return std::nullopt;
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

// ${NAME} and ${NAME:-DEFAULT}.
std::string interpolate(std::string_view value, const std::vector<EnvironmentChange>& earlier) {
  return substitute(value, [&](std::string_view name) {
    const std::size_t end = name.find(":-");
    const std::string_view fallback = end == std::string_view::npos ? "" : name.substr(end + 2);
    return variable_after(earlier, name.substr(0, end)).value_or(std::string(fallback));
  });
}

}  // namespace

void read_environment_file(const std::string& path, std::vector<EnvironmentChange>& changes) {
  const std::optional<std::string> bytes = read_settings_file(path);
  if (!bytes) throw system_error("cannot read the envFile " + path);
  const std::string content =
      with_unix_line_ends(std::string_view(*bytes).substr(bytes->starts_with("\ufeff") ? 3 : 0));
  std::size_t total = 0;
  for (std::string_view rest = content; !rest.empty();) {
    const char* start = rest.data();
    const auto fault = [&](const char* what, const char* remedy) {
      const auto number = std::count(content.data(), start, '\n') + 1;
      return Error(ErrorCode::usage, fmt::format("{}:{}: {}", path, number, what), remedy);
    };
    std::string_view line = trim(take_line(rest));
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("unset ")) {
      changes.push_back({std::string(trim(line.substr(6))), std::nullopt});
      continue;
    }
    if (starts_with_one_of(line, {"export ", "export\t"})) line.remove_prefix(7);
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos || equals == 0 || contains(line, {"\0", 1})) {
      throw fault("this is not NAME=VALUE",
                  "Save the file in UTF-8, and put a value of several lines in quotes.");
    }
    const std::string_view text = trim(line.substr(equals + 1));
    std::optional<std::string> value;
    if (starts_with_one_of(text, {"\"", "'"})) {
      rest = std::string_view(content).substr(text.data() - content.data());
      value = take_quoted(rest);
      const std::string_view after = trim(take_line(rest));
      if (!value || !(after.empty() || after.starts_with('#')))
        throw fault("the quotes don't enclose the whole value", "Close them at its end.");
    } else {
      value = trim(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
    }
    if (!text.starts_with('\'')) value = interpolate(*value, changes);
    total += value->size();
    check_settings_size(total, path + " with its variables filled in");
    changes.push_back({std::string(trim(line.substr(0, equals))), std::move(value)});
  }
}

}  // namespace sonde
