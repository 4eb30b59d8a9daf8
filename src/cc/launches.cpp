#include "cc/launches.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cc/outline.h"

namespace sonde::cc {
namespace {

bool is_three(const Tokens& tokens, std::size_t at, std::string_view text) {
  return tokens.is(at, text) && tokens.is(at + 1, text) && tokens.is(at + 2, text);
}

bool is_name(const Tokens& tokens, std::size_t at) {
  const std::string_view text = tokens[at].text;
  return tokens.is_word(at) && text != "return" && text != "else" && text != "do" && text != "if" &&
         text != "while" && text != "for" && text != "switch" && text != "constexpr";
}

std::size_t opening_angle(const Tokens& tokens, std::size_t close) {
  int depth = 0;
  for (std::size_t at = close; at < tokens.size() && !tokens.is(at, ";") && !tokens.opens(at);
       --at) {
    if (tokens.partner(at) != Tokens::none) {
      at = tokens.partner(at);
    } else if (tokens.is(at, ">") && !tokens.is(at - 1, "-") && !tokens.is(at + 1, "=")) {
      ++depth;
    } else if (tokens.is(at, "<") && is_name(tokens, at - 1) && !tokens.is(at + 1, "<") &&
               !tokens.is(at + 1, "=") && --depth == 0) {
      return at;
    }
  }
  return Tokens::none;
}

// The first token of the postfix expression that ends with `last`, or `none`.
std::size_t start_of_kernel(const Tokens& tokens, std::size_t last, std::size_t parts = 1) {
  if (parts > deepest_source) {
    throw SourceError(tokens, last,
                      fmt::format("the kernel's name has more than {} parts", deepest_source));
  }
  std::size_t at = last;
  if (tokens.is(at, ")") || tokens.is(at, "]")) {
    const std::size_t open = tokens.partner(at);
    if (open == Tokens::none) return open;
    // In `if (x) (*kernel)<<<`, and after a cast, the parentheses before are not a callee.
    const bool has_callee = is_name(tokens, open - 1) || tokens.is(open - 1, "]") ||
                            tokens.is(open - 1, ">") || tokens.is(at, "]");
    return has_callee ? start_of_kernel(tokens, open - 1, parts + 1) : open;
  }
  if (tokens.is(at, ">")) at = opening_angle(tokens, at) - 1;
  if (!is_name(tokens, at)) return Tokens::none;
  if (tokens.is(at - 1, "template")) --at;
  if (tokens.is(at - 1, ".")) return start_of_kernel(tokens, at - 2, parts + 1);
  if (tokens.is(at - 2, "-") && tokens.is(at - 1, ">"))
    return start_of_kernel(tokens, at - 3, parts + 1);
  if (!tokens.is_scope_operator(at - 2)) return at;
  return is_name(tokens, at - 3) || tokens.is(at - 3, ">")
             ? start_of_kernel(tokens, at - 3, parts + 1)
             : at - 2;
}

// The first of the three `>` that close a configuration. Any before them close its own templates.
std::size_t end_of_config(const Tokens& tokens, std::size_t first, std::size_t calls = 0) {
  if (calls > deepest_source) {
    throw SourceError(tokens, first,
                      fmt::format("the launch has more than {} calls in it", deepest_source));
  }
  for (std::size_t at = first; at < tokens.size() && !tokens.is(at, ";"); at = tokens.after(at)) {
    if (!is_three(tokens, at, ">") || !tokens.is(at + 3, "(")) continue;
    // `a<b<c<int>>>(x)` inside the configuration goes on after its parentheses.
    const std::size_t next = tokens.after(at + 3);
    if (!tokens.is(next, ">") && !tokens.is(next, ",")) return at;
    const std::size_t later = end_of_config(tokens, next, calls + 1);
    const std::size_t template_start = opening_angle(tokens, at + 2);
    return later != Tokens::none && template_start != Tokens::none && template_start >= first
               ? later
               : at;
  }
  return Tokens::none;
}

std::string quoted_name(const Tokens& tokens, std::size_t first, std::size_t end) {
  while (tokens.is(first, "(") && tokens.partner(first) == end - 1) {
    ++first;
    --end;
  }
  if (tokens.is(first, "&")) ++first;
  std::string quoted = "\"";
  for (const char c : tokens.spell(first, end)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

// The kernels that have a parameter pack.
std::set<std::string_view> variadic_kernels(const Tokens& tokens) {
  std::set<std::string_view> names;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens.is(at, "__global__")) continue;
    const std::size_t name = declared_name(tokens, at);
    if (name == Tokens::none || !tokens.opens(name + 1)) continue;
    for (std::size_t inner = name + 2; inner < tokens.partner(name + 1); ++inner) {
      if (is_three(tokens, inner, ".")) names.insert(tokens[name].text);
    }
  }
  return names;
}

void rewrite_launch(const Tokens& tokens, std::size_t open, bool probes_templates,
                    const std::set<std::string_view>& variadic, Edits& edits) {
  const std::size_t first = start_of_kernel(tokens, open - 1);
  if (first == Tokens::none) throw SourceError(tokens, open, "expected a kernel before '<<<'");
  const std::size_t close = end_of_config(tokens, open + 3);
  if (close == Tokens::none)
    throw SourceError(tokens, open, "expected '>>>' and the kernel's arguments after '<<<'");

  // A template's arguments are constants. g++ 12 crashes if nested lambdas capture one by
  // reference.
  std::size_t last = open - 1;
  for (std::size_t start = first; tokens.partner(start) == last; ++start) --last;
  const char capture = tokens.is(last, ">") ? '=' : '&';
  // The address of `kernel<T>` would be that of another instantiation, whose pack is empty.
  const bool has_pack =
      capture == '=' && variadic.contains(tokens[opening_angle(tokens, last) - 1].text);
  if (capture == '=' && (!probes_templates || has_pack)) {
    edits.insert_before(
        first, fmt::format(" ::sonde_cpu::launcher({}, [=](::sonde_cpu::Glue, auto&... __given) "
                           "__attribute__((always_inline)) -> void {{ ",
                           quoted_name(tokens, first, open)));
    edits.replace(open, "(__given...); }, nullptr, ::sonde_cpu::Config(");
  } else {
    edits.insert_before(
        first,
        fmt::format(" ::sonde_cpu::launcher({0}, "
                    "[{2}](::sonde_cpu::Glue, auto&... __given) __attribute__((always_inline)) -> "
                    "decltype({1}(__given...)) {{ {1}(__given...); }}, "
                    "[{2}](auto __glue) -> decltype(__glue.address({1})) {{ return __glue.address(",
                    quoted_name(tokens, first, open), tokens.spell(first, open), capture));
    edits.replace(open, "); }, ::sonde_cpu::Config(");
  }
  edits.erase(open + 1, open + 3);
  edits.replace(close, "))");
  edits.erase(close + 1, close + 3);

  // NULL would be deduced as an integer.
  const std::size_t arguments = close + 3;
  for (std::size_t at = arguments + 1; at < tokens.partner(arguments) && tokens.opens(arguments);
       at = tokens.after(at)) {
    const bool is_whole = (at == arguments + 1 || tokens.is(at - 1, ",")) &&
                          (tokens.is(at + 1, ",") || tokens.is(at + 1, ")"));
    if (is_whole && tokens.is(at, "__null")) edits.replace(at, "nullptr");
  }
}

void remember(const Tokens& tokens, std::size_t first, std::size_t end, Edits& edits) {
  edits.insert_before(
      first, fmt::format(" ::sonde_cpu::remembered({}, ", quoted_name(tokens, first, end)));
  edits.insert_after(end - 1, ")");
}

// The end of the name at `first`, with its `&`, scopes and template arguments; and its last word.
std::pair<std::size_t, std::string_view> read_name(const Tokens& tokens, std::size_t first) {
  std::size_t at = tokens.is(first, "&") ? first + 1 : first;
  std::string_view word;
  do {
    if (tokens.is_scope_operator(at)) at += 2;
    if (!tokens.is_word(at)) return {Tokens::none, {}};
    word = tokens[at++].text;
    if (tokens.is(at, "<") && closing_angle(tokens, at) != Tokens::none)
      at = closing_angle(tokens, at) + 1;
  } while (tokens.is_scope_operator(at));
  return {at, word};
}

bool is_launch_function(std::string_view word) {
  return word == "cudaLaunchKernel" || word == "cudaLaunchCooperativeKernel";
}

// `star` may end the type in `(void*)name`, `(const void*)(name)` or
// `reinterpret_cast<void*>(name)`.
void remember_cast_kernel(const Tokens& tokens, std::size_t star,
                          const std::set<std::string_view>& kernel_names, Edits& edits) {
  const std::size_t type =
      tokens.is(star - 2, "const") || tokens.is(star - 1, "const") ? star - 2 : star - 1;
  if (!tokens.is(star - 1, "void") && !tokens.is(type, "void")) return;
  const bool is_c_cast = tokens.is(type - 1, "(") && tokens.is(star + 1, ")");
  if (!is_c_cast && !(tokens.is(type - 2, "reinterpret_cast") && tokens.is(star + 1, ">"))) return;

  std::size_t first = star + 2;
  while (tokens.is(first, "(")) ++first;
  const auto [end, word] = read_name(tokens, first);
  if (end == Tokens::none || tokens.opens(end) || tokens.is(end, ".") || tokens.is(end, "-"))
    return;
  // The CPU device's own headers cast parameters that are called `kernel`, as many kernels are.
  if (contains(tokens.file(star).quoted_name, "/include/sonde_cpu/")) return;
  const std::size_t cast = is_c_cast ? type - 1 : type - 2;
  if (kernel_names.contains(word) || is_launch_function(tokens[cast - 2].text))
    remember(tokens, first, end, edits);
}

void remember_second_argument(const Tokens& tokens, std::size_t open, Edits& edits) {
  if (!tokens.opens(open)) return;
  const auto end_of_argument = [&](std::size_t at) {
    while (at < tokens.partner(open) && !tokens.is(at, ",")) at = tokens.after(at);
    return at;
  };
  const std::size_t first = end_of_argument(open + 1) + 1;
  if (first >= tokens.partner(open)) return;
  // A template's arguments have commas of their own.
  const std::size_t name_end = read_name(tokens, first).first;
  remember(tokens, first, end_of_argument(name_end != Tokens::none ? name_end : first), edits);
}

}  // namespace

void rewrite_launches(const Tokens& tokens, const std::set<std::string_view>& kernel_names,
                      bool probes_templates, Edits& edits) {
  const std::set<std::string_view> variadic = variadic_kernels(tokens);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    if (text == "<" && is_three(tokens, at, "<") && !tokens.is(at - 1, "operator")) {
      rewrite_launch(tokens, at, probes_templates, variadic, edits);
      at += 2;
    } else if (text == "*" && !kernel_names.empty()) {
      // The device's own headers have variables with such names as `kernel`.
      if (contains(tokens.file(at).quoted_name, "/include/sonde_cpu/")) continue;
      remember_cast_kernel(tokens, at, kernel_names, edits);
    } else if (is_launch_function(text) && tokens.is(at + 1, "(")) {
      const std::size_t end = read_name(tokens, at + 2).first;
      if (tokens.is(end, ",")) remember(tokens, at + 2, end, edits);
    } else if (text == "cudaLaunchKernelEx" && !tokens.is(at - 1, "cudaError_t")) {
      remember_second_argument(tokens, at + 1, edits);
    }
  }
}

}  // namespace sonde::cc
