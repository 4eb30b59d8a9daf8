#include "stack/sanitizer_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace sonde {
namespace {

// A line of the report, and the frames that follow it.
struct ReportSection {
  std::string_view title;
  std::vector<std::string_view> frames;
};

std::string_view text_before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

std::string_view text_from(std::string_view text, std::string_view mark) {
  return text.substr(std::min(text.find(mark), text.size()));
}

std::string without_colours(std::string_view report) {
  std::string plain;
  for (std::size_t at = 0; at < report.size(); ++at) {
    if (report[at] == '\x1b') {
      at = std::min(report.find('m', at), report.size());
    } else {
      plain += report[at];
    }
  }
  return plain;
}

std::vector<ReportSection> sections_of(std::string_view report) {
  std::vector<ReportSection> sections;
  for (const std::string_view raw : split(text_before(report, "SUMMARY: "), '\n')) {
    const std::string_view line = trim(raw);
    if (!line.starts_with('#')) {
      if (!line.empty()) sections.push_back({line});
    } else if (!sections.empty()) {
      sections.back().frames.push_back(line);
    }
  }
  return sections;
}

// AddressSanitizer writes "#1 0x7f12 in fill a.c:3", and ThreadSanitizer "#1 fill a.c:3
// (liba.so+0x12)".
std::optional<Address> address_of_frame(std::string_view line, const Modules& modules) {
  const std::vector<std::string_view> words = split(line, ' ');
  if (words.size() > 1 && words[1].starts_with("0x")) return parse_hex(words[1]);
  const std::size_t plus = line.rfind("+0x");
  const std::size_t open = line.rfind('(', plus);
  if (plus == std::string_view::npos || open == std::string_view::npos) return std::nullopt;
  const std::optional<Address> offset = parse_hex(text_before(line.substr(plus + 1), ")"));
  for (const ModulePtr& module : modules.all()) {
    if (offset && base_name(module->path()) == base_name(line.substr(open + 1, plus - open - 1)))
      return module->loaded(*offset);
  }
  return std::nullopt;
}

// The user's innermost line, or else the innermost library that is no glue.
std::string place_of_section(const ReportSection& section, const Modules& modules,
                             UserCode& user_code) {
  std::string in_library;
  for (const std::string_view line : section.frames) {
    const std::optional<Address> address = address_of_frame(line, modules);
    const ModulePtr module = address ? modules.at(*address) : nullptr;
    if (!module) continue;
    // Further out is the code that called Python, which has not touched the block itself.
    if (UserCode::glue_of(*module) == "CPython" && contains(line, "PyEval_")) break;
    if (!UserCode::glue_of(*module).empty()) continue;
    for (const Scope& scope : module->scopes_at(*address)) {
      if (user_code.is_users(*module, scope))
        return fmt::format(" in {} ({}:{})", scope.name, base_name(scope.file), scope.line);
      if (in_library.empty() && user_code.glue_of(*module, scope).empty())
        in_library = fmt::format(" in {}", base_name(module->path()));
    }
  }
  return in_library;
}

// "WRITE of size 8 at 0x60 thread T0" becomes "write of size 8 at 0x60".
std::string access_in(std::string_view title) {
  return lower_case(text_before(text_before(title, " by "), " thread "));
}

}  // namespace

std::string summarize_sanitizer_report(std::string_view report, const BlockHistory& in_python,
                                       const Modules& modules, UserCode& user_code) {
  const std::string plain = without_colours(report);
  std::string summary;
  for (const ReportSection& section : sections_of(plain)) {
    const std::string_view title = section.title;
    const std::string lower = lower_case(title);
    const auto add = [&](std::string_view what, const std::string& python_line) {
      summary += fmt::format("\n  {}{}", what, place_of_section(section, modules, user_code));
      if (!python_line.empty())
        summary += (summary.ends_with(what) ? " at " : ", from ") + python_line;
    };
    if (summary.empty()) {
      std::string_view fault =
          text_from(title, contains(title, "Thread") && !contains(title, "AddressSanitizer")
                               ? "ThreadSanitizer: "
                               : "AddressSanitizer: ");
      for (const char* rest : {" on address", " (pc ", " (pid=", " in thread", " at pc "})
        fault = text_before(fault, rest);
      summary = fault;
    } else if (starts_with_one_of(lower,
                                  {"read of", "write of", "atomic read of", "atomic write of"})) {
      summary += ": " + access_in(title);
    } else if (starts_with_one_of(lower, {"previous read", "previous write", "previous atomic"})) {
      add(access_in(text_before(title, " at 0x")) +
              std::string(text_before(text_before(text_from(title, " by "), ":"), " (mutexes")),
          {});
    } else if (lower.starts_with("freed by")) {
      add("freed", in_python.freed);
    } else if (starts_with_one_of(lower, {"allocated by", "previously allocated by"})) {
      add("allocated", in_python.allocated);
    } else if (lower.starts_with("location is heap block")) {
      summary +=
          fmt::format("\n  it is in a {}", text_before(text_from(title, "heap block"), " at 0x"));
      add("allocated", in_python.allocated);
    } else if (lower.starts_with("location is ")) {
      summary += fmt::format("\n  it is in {}",
                             text_before(title.substr(lower.find("is ") + 3), " at 0x"));
    } else if (contains(title, " is located ")) {
      const std::string_view where = text_from(title, " is located ");
      add(fmt::format("it{}", text_before(text_before(where, " [0x"), " in frame")), {});
    } else if (contains(title, "<== Memory access")) {
      summary += fmt::format("\n  the nearest variable is {}",
                             trim(text_before(text_from(title, "'"), "<==")));
    }
  }
  return summary.empty() ? "a sanitizer has reported an error" : summary;
}

}  // namespace sonde
