#include "frontends/commands/source_text.h"

#include <algorithm>
#include <cctype>

#include "base/source_paths.h"
#include "base/text.h"

namespace sonde::commands {
namespace {

using SourceLines = std::vector<std::string>;

struct PythonScan {
  bool is_unfinished = false;
  char last = 0;  // outside comments
};

PythonScan scan_python(std::string_view text) {
  PythonScan scan;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#') {
      at = std::min(text.find('\n', at), text.size());
      continue;
    }
    if (letter == '"' || letter == '\'') {
      const std::size_t end = end_of_string(text, at);
      // An open single quote is a mistake, which Python will name.
      if (end == std::string_view::npos)
        return {text.substr(at).starts_with(std::string(3, letter))};
      at = end - 1;
    }
    if (contains("([{", {&letter, 1})) ++depth;
    if (contains(")]}", {&letter, 1})) --depth;
    if (std::isspace(static_cast<unsigned char>(letter)) == 0) scan.last = letter;
  }
  scan.is_unfinished = depth > 0 || scan.last == '\\';
  return scan;
}

std::string_view leading_word(std::string_view text) {
  text = trim(text);
  return text.substr(0, std::ranges::find_if_not(text, is_in_word) - text.begin());
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at < text.size(); at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_in_word(text[at - 1])) && (end == text.size() || !is_in_word(text[end])))
      return true;
  }
  return false;
}

std::size_t indentation_of(std::string_view line) {
  return line.find_first_not_of(" \t");
}

bool is_python_code(std::string_view line) {
  return !trim(line).empty() && !trim(line).starts_with('#');
}

int end_of_python_statement(const SourceLines& lines, int first) {
  std::string statement = lines[first];
  int last = first;
  while (last + 1 < std::ssize(lines) && is_unfinished_python(statement))
    statement += "\n" + lines[++last];
  return last;
}

std::pair<int, int> python_extent(const SourceLines& lines, std::string_view name, int line) {
  const auto is_header = [&](int index) {
    const std::string_view text = trim(lines[index]);
    return starts_with_one_of(text, {"def ", "async def ", "class ", "cdef ", "cpdef "}) &&
           has_word(text.substr(0, text.find('(')), name);
  };
  int header = line;
  while (trim(lines[header]).starts_with('@') && header + 1 < std::ssize(lines))
    header = std::min<int>(end_of_python_statement(lines, header) + 1, std::ssize(lines) - 1);
  while (header >= 0 && !is_header(header)) --header;
  if (header < 0 && name == "<module>") return {0, std::ssize(lines) - 1};
  if (header < 0) return {line, end_of_python_statement(lines, line)};
  int last = end_of_python_statement(lines, header);
  for (int next = last + 1; next < std::ssize(lines); ++next) {
    if (!is_python_code(lines[next])) continue;
    if (indentation_of(lines[next]) <= indentation_of(lines[header])) break;
    next = last = end_of_python_statement(lines, next);
  }
  int first = std::min(header, line);
  while (first > 0 && trim(lines[first - 1]).starts_with('@')) --first;
  return {first, last};
}

std::pair<int, int> fortran_extent(const SourceLines& lines, std::string_view name, int line) {
  const auto code = [&](int index) {
    std::string text(trim(std::string_view(lines[index]).substr(0, lines[index].find('!'))));
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
    return text;
  };
  const auto names_procedure = [](const std::string& text) {
    return has_word(text, "subroutine") || has_word(text, "function") || has_word(text, "program");
  };
  int first = line;
  while (first > 0 && !(names_procedure(code(first)) && !code(first).starts_with("end") &&
                        has_word(code(first), name))) {
    --first;
  }
  int depth = 1;
  int last = first;
  while (depth > 0 && last + 1 < std::ssize(lines)) {
    const std::string text = code(++last);
    if (text == "end" || names_procedure(text)) depth += text.starts_with("end") ? -1 : 1;
  }
  return {first, last};
}

// The line on which the braces that open first at or after line `first` close. Nothing if a
// semicolon or a closing brace comes before any opens.
std::optional<int> end_of_braces(const SourceLines& lines, int first) {
  int depth = 0;
  bool in_comment = false;
  for (int index = first; index < std::ssize(lines); ++index) {
    const std::string_view text = lines[index];
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::string_view rest = text.substr(at);
      if (rest.starts_with(in_comment ? "*/" : "/*")) {
        in_comment = !in_comment;
        ++at;
      } else if (in_comment) {
        continue;
      } else if (rest.starts_with("//")) {
        break;
      } else if (rest[0] == '"' || rest[0] == '\'') {
        if (const std::size_t end = end_of_string(text, at); end <= text.size()) at = end - 1;
      } else if (rest[0] == '{') {
        ++depth;
      } else if (depth == 0 && (rest[0] == ';' || rest[0] == '}')) {
        return std::nullopt;
      } else if (rest[0] == '}' && --depth == 0 && !contains(rest, "{") && !contains(rest, ",")) {
        return index;
      }
    }
  }
  return std::nullopt;
}

std::pair<int, int> braced_extent(const SourceLines& lines, std::string_view name, int line) {
  for (int first = line; first >= 0; --first) {
    if (!has_word(lines[first], name) || contains("/*", trim(lines[first]).substr(0, 1))) continue;
    const std::optional<int> last = end_of_braces(lines, first);
    const std::string_view word = leading_word(lines[first]);
    const bool is_call = word == "if" || word == "while" || word == "for" || word == "switch";
    if (last && *last >= line && !is_call) return {first, *last};
  }
  return {line, line};
}

}  // namespace

std::size_t end_of_string(std::string_view text, std::size_t start) {
  const std::string triple(3, text[start]);
  const std::string quote = text.substr(start).starts_with(triple) ? triple : triple.substr(2);
  for (std::size_t at = start + quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
  }
  return std::string_view::npos;
}

bool is_unfinished_python(std::string_view text) {
  return scan_python(text).is_unfinished;
}

bool opens_python_block(std::string_view text) {
  const std::string word = " " + std::string(leading_word(text)) + " ";
  return trim(text).starts_with('@') ||
         (scan_python(text).last == ':' &&
          contains(" if for while with try def class async match ", word));
}

bool continues_python_block(std::string_view block, std::string_view line) {
  if (trim(line).empty()) return false;
  const std::string word = " " + std::string(leading_word(line)) + " ";
  return indentation_of(line) > indentation_of(block) || line.starts_with('#') ||
         contains(" elif else except finally ", word) ||
         block.substr(block.rfind('\n') + 1).starts_with('@');
}

std::pair<int, int> extent_of_definition(const std::vector<std::string>& lines,
                                         std::string_view file, std::string_view name, int line) {
  name = name.substr(0, name.find('<', 1));
  name = name.substr(name.find_last_of(".:") + 1);
  const bool is_python = file.ends_with(".py") || file.ends_with(".pyx") || file.starts_with('<');
  const auto extent = is_python                 ? python_extent
                      : is_fortran_source(file) ? fortran_extent
                                                : braced_extent;
  const auto [first, last] = extent(lines, name, line - 1);
  return {first + 1, last + 1};
}

}  // namespace sonde::commands
