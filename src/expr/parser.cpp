#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "base/text.h"
#include "expr/syntax.h"

namespace sonde::expr {
namespace {

using NodeKind = Node::Kind;

constexpr int deepest_nesting = 200;
// Each repeats an operand, which may itself hold one.
constexpr int most_chained_comparisons = 8;

// Each row binds more tightly than the one before.
constexpr auto c_operators = std::to_array<std::string_view>(
    {"||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "@", "+ -", "* / %"});
constexpr auto python_operators =
    std::to_array<std::string_view>({"|", "^", "&", "<< >>", "+ -", "* / // %"});
constexpr std::string_view comparisons = "== != < <= > >=";
constexpr std::string_view type_words =
    "void bool _Bool char short int long signed unsigned float double __int128";
constexpr std::string_view qualifiers = "const volatile restrict __restrict __restrict__";

class Parser {
 public:
  Parser(std::string_view source, Language language, const MeaningOf& meaning_of)
      : tokens_(tokens_of(source, language)), language_(language), meaning_of_(meaning_of) {
    if (language != Language::cpp) return;
    for (Token& token : tokens_) {
      if (is_one_of(token.text, "and or not")) token.kind = Token::Kind::sign;
    }
  }

  Node whole() {
    Node node = expression();
    if (tokens_[at_].kind != Token::Kind::end) refuse();
    return node;
  }

 private:
  [[nodiscard]] bool in_cython() const { return language_ == Language::cython; }

  [[nodiscard]] const Token& token(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }

  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const {
    const Token& next = token(ahead);
    if (next.kind != Token::Kind::sign) return next.text;
    if (next.text == "not") return "!";
    return next.text == "and" ? "&&" : next.text == "or" ? "||" : next.text;
  }

  std::string next() {
    const std::string_view text = peek();
    ++at_;
    return std::string(text);
  }

  bool take(std::string_view text) {
    const bool found = peek() == text;
    if (found) ++at_;
    return found;
  }

  void expect(std::string_view text) {
    if (!take(text)) refuse();
  }

  [[noreturn]] void refuse() const {
    if (token().kind == Token::Kind::end) fail("syntax error: the expression ends too soon");
    fail(fmt::format("syntax error at `{}`", token().text));
  }

  [[nodiscard]] std::string source_from(std::size_t start) const {
    if (at_ == start) return {};
    return {tokens_[start].text.begin(), tokens_[at_ - 1].text.end()};
  }

  template <class... Operands>
  Node make(std::size_t start, NodeKind kind, std::string text, Operands&&... operands) const {
    Node node{kind, std::move(text), {}, source_from(start)};
    (node.operands.push_back(std::forward<Operands>(operands)), ...);
    return node;
  }

  Node expression() {
    const std::size_t start = at_;
    Node left = assignment();
    while (!in_cython() && take(",")) {
      Node right = assignment();
      left = make(start, NodeKind::binary, ",", std::move(left), std::move(right));
    }
    return left;
  }

  Node assignment() {
    const std::size_t start = at_;
    Node left = in_cython() ? python_conditional() : conditional();
    if (!is_one_of(peek(), "= += -= *= /= %= &= |= ^= <<= >>= //=")) return left;
    std::string sign = next();
    Node right = peek() == "{" && !in_cython() ? braces() : assignment();
    return make(start, NodeKind::assignment, std::move(sign), std::move(left), std::move(right));
  }

  Node conditional() {
    const std::size_t start = at_;
    Node condition = binary(c_operators, 0);
    if (!take("?")) return condition;
    const bool was_in_subscript = std::exchange(in_subscript_, false);
    Node first = expression();
    in_subscript_ = was_in_subscript;
    expect(":");
    Node second = assignment();
    return make(start, NodeKind::conditional, "", std::move(condition), std::move(first),
                std::move(second));
  }

  Node python_conditional() {
    const std::size_t start = at_;
    Node first = python_logic("or");
    if (!take("if")) return first;
    Node condition = python_logic("or");
    expect("else");
    Node second = python_conditional();
    return make(start, NodeKind::conditional, "", std::move(condition), std::move(first),
                std::move(second));
  }

  Node python_logic(const std::string& word) {
    const std::size_t start = at_;
    const auto operand = [&] { return word == "or" ? python_logic("and") : python_test(); };
    Node left = operand();
    while (take(word)) {
      Node right = operand();
      left = make(start, NodeKind::binary, word, std::move(left), std::move(right));
    }
    return left;
  }

  // `a < b < c` becomes `a < b && b < c`: no operand here has effects.
  Node python_test() {
    const std::size_t start = at_;
    if (take("not")) {
      Node operand = python_test();
      return make(start, NodeKind::prefix, "!", std::move(operand));
    }
    Node left = binary(python_operators, 0);
    std::optional<Node> chain;
    while (is_one_of(peek(), comparisons)) {
      if (chain && ++chained_ > most_chained_comparisons) refuse();
      std::string sign = next();
      Node right = binary(python_operators, 0);
      Node link = make(start, NodeKind::binary, std::move(sign), std::move(left), right);
      chain = chain ? make(start, NodeKind::binary, "&&", std::move(*chain), std::move(link))
                    : std::move(link);
      left = std::move(right);
    }
    return chain ? std::move(*chain) : std::move(left);
  }

  Node binary(std::span<const std::string_view> rows, std::size_t lowest) {
    const std::size_t start = at_;
    for (Node left = prefixed();;) {
      std::size_t row = lowest;
      while (row < rows.size() && !is_one_of(peek(), rows[row])) ++row;
      if (row == rows.size()) return left;
      std::string sign = next();
      Node right = binary(rows, row + 1);
      left = make(start, NodeKind::binary, std::move(sign), std::move(left), std::move(right));
    }
  }

  Node prefixed() {
    if (++depth_ > deepest_nesting) fail("the expression is nested too deeply");
    Node node = unary();
    --depth_;
    return node;
  }

  Node unary() {
    const std::size_t start = at_;
    if (is_one_of(peek(), in_cython() ? "+ - ~" : "+ - ~ ! * & ++ --")) {
      std::string sign = next();
      Node operand = prefixed();
      return make(start, NodeKind::prefix, std::move(sign), std::move(operand));
    }
    if (in_cython()) return postfixed();
    if (is_one_of(peek(), "sizeof alignof _Alignof")) {
      const std::string word = next() == "sizeof" ? "sizeof" : "alignof";
      std::optional<Node> type = enclosed_type();
      Node operand = type ? std::move(*type) : prefixed();
      return make(start, NodeKind::size_of, word, std::move(operand));
    }
    std::optional<Node> type = enclosed_type();
    if (!type) return postfixed();
    Node operand = peek() == "{" ? braces() : prefixed();
    return make(start, NodeKind::cast, "", std::move(*type), std::move(operand));
  }

  Node postfixed() {
    const std::size_t start = at_;
    for (Node node = primary();;) {
      if (take("[")) {
        node = with_list(start, NodeKind::subscript, std::move(node), "]");
      } else if (take("(")) {
        node = with_list(start, NodeKind::call, std::move(node), ")");
      } else if (peek() == "@" && peek(1) == "(") {
        at_ += 2;
        node = with_list(start, NodeKind::view, std::move(node), ")");
      } else if (peek() == "." || peek() == "->") {
        if (next() == "->") {
          const std::string pointer = node.source;
          node = make(start, NodeKind::prefix, "->", std::move(node));
          node.source = pointer;
        }
        std::string member = name(true);
        node = make(start, NodeKind::member, std::move(member), std::move(node));
      } else if (peek() == "++" || peek() == "--") {
        std::string sign = next();
        node = make(start, NodeKind::postfix, std::move(sign), std::move(node));
      } else {
        return node;
      }
    }
  }

  Node with_list(std::size_t start, NodeKind kind, Node first, std::string_view closer) {
    const bool was_in_subscript = std::exchange(in_subscript_, kind == NodeKind::subscript);
    Node node = make(start, kind, "", std::move(first));
    while (peek() != closer || (in_subscript_ && node.operands.size() == 1)) {
      node.operands.push_back(in_subscript_ ? index() : assignment());
      if (!take(",")) break;
    }
    expect(closer);
    in_subscript_ = was_in_subscript;
    node.source = source_from(start);
    return node;
  }

  Node braces() {
    const std::size_t start = at_++;
    if (++depth_ > deepest_nesting) fail("the expression is nested too deeply");
    std::vector<Node> elements;
    while (peek() != "}") {
      elements.push_back(peek() == "{" ? braces() : assignment());
      if (!take(",")) break;
    }
    expect("}");
    --depth_;
    return {NodeKind::braces, "", std::move(elements), source_from(start)};
  }

  Node index() {
    const std::size_t start = at_;
    if (take("...")) return make(start, NodeKind::ellipsis, "");
    if (peek() == "{" ||
        (token().kind == Token::Kind::number && token(1).kind == Token::Kind::character)) {
      for (int open = 0; token().kind != Token::Kind::end && (open > 0 || peek() != "]"); ++at_)
        open += peek() == "{" ? 1 : peek() == "}" ? -1 : 0;
      return make(start, NodeKind::shown_key, source_from(start));
    }
    std::vector<Node> parts;
    for (bool goes_on = true; goes_on;) {
      const bool is_omitted = is_one_of(peek(), ": , ]") || (peek() == "::" && !names_global());
      parts.push_back(is_omitted ? Node() : assignment());
      const bool skips = take("::");
      if (skips) parts.emplace_back();
      goes_on = skips || take(":");
    }
    if (parts.size() > 1) return {NodeKind::range, "", std::move(parts), source_from(start)};
    if (parts[0].kind == NodeKind::omitted) refuse();
    return std::move(parts[0]);
  }

  // Tells `v[::last]` from the slice `v[::step]`.
  bool names_global() {
    return token(1).kind == Token::Kind::word &&
           (meaning_of_(fmt::format("::{}", peek(1))) != Meaning::unknown || peek(2) == "::");
  }

  Node primary() {
    const std::size_t start = at_;
    if (take("(")) {
      const bool was_in_subscript = std::exchange(in_subscript_, false);
      Node inside = expression();
      in_subscript_ = was_in_subscript;
      expect(")");
      return inside;
    }
    const Token::Kind kind = token().kind;
    if (kind == Token::Kind::number) return literal(NodeKind::number);
    if (in_cython()) {
      std::string word = name(false);
      return make(start, NodeKind::name, std::move(word));
    }
    if (kind == Token::Kind::string) return literal(NodeKind::string);
    // gdb names a file's own variable 'file.c'::name.
    if (kind == Token::Kind::character && (peek(1) != "::" || in_subscript_))
      return literal(NodeKind::character);
    if (is_one_of(peek(), "static_cast reinterpret_cast const_cast dynamic_cast"))
      return named_cast();
    std::string text = is_one_of(peek(), type_words) ? next() : name(false);
    const bool converts = (peek() == "(" || peek() == "{") && is_type(text);
    if (!converts) return make(start, NodeKind::name, std::move(text));
    Node type = make(start, NodeKind::type, std::move(text));
    Node operand = peek() == "{" ? braces() : arguments_as_operand();
    return make(start, NodeKind::cast, "", std::move(type), std::move(operand));
  }

  // Of `T(x)`. Any other count of arguments stands as if in braces.
  Node arguments_as_operand() {
    const std::size_t start = at_++;
    Node list = with_list(start, NodeKind::braces, Node(), ")");
    list.operands.erase(list.operands.begin());
    return list.operands.size() == 1 ? std::move(list.operands[0]) : std::move(list);
  }

  Node literal(NodeKind kind) {
    const std::size_t start = at_++;
    return make(start, kind, source_from(start));
  }

  Node named_cast() {
    const std::size_t start = at_;
    std::string word = next();
    expect("<");
    const std::size_t first = at_;
    const std::size_t end = end_of_arguments(at_ - 1);
    if (end == 0) refuse();
    at_ = end;
    Node type = make(first, NodeKind::type, "");
    type.source.pop_back();
    type.text = trim(type.source);
    expect("(");
    Node operand = expression();
    expect(")");
    return make(start, NodeKind::cast, std::move(word), std::move(type), std::move(operand));
  }

  // The token after the '>' that closes the '<' at `open`. 0 unless they can be template arguments.
  [[nodiscard]] std::size_t end_of_arguments(std::size_t open) const {
    int depth = 0;
    int parentheses = 0;
    for (std::size_t i = open; tokens_[i].kind != Token::Kind::end; ++i) {
      const std::string_view text = tokens_[i].text;
      if (tokens_[i].kind == Token::Kind::sign && !is_one_of(text, "< > >> :: , * & - ( ) [ ]"))
        break;
      depth += text == "<" ? 1 : text == ">" ? -1 : text == ">>" ? -2 : 0;
      parentheses += is_one_of(text, "( [") ? 1 : is_one_of(text, ") ]") ? -1 : 0;
      if (depth < 0 || parentheses < 0) break;
      if (depth == 0) return parentheses == 0 ? i + 1 : 0;
    }
    return 0;
  }

  void take_template_arguments(std::size_t start, bool is_member) {
    const std::size_t end = language_ == Language::cpp && peek() == "<" ? end_of_arguments(at_) : 0;
    if (end == 0) return;
    if (is_member) {
      // `a.b < c > (d)` compares.
      const bool holds_value = token(1).kind == Token::Kind::word && !is_type_start(1);
      if (tokens_[end].text != "(" || holds_value || token(1).kind == Token::Kind::sign) return;
    } else if (tokens_[at_ - 1].text.starts_with('$') ||
               meaning_of_(source_from(start)) == Meaning::value ||
               (tokens_[end].kind != Token::Kind::end &&
                !is_one_of(tokens_[end].text, ":: ( ) { * & const"))) {
      return;
    }
    at_ = end;
  }

  [[nodiscard]] bool is_type_start(std::size_t ahead) const {
    return peek(ahead + 1) == "::" || is_one_of(peek(ahead), qualifiers) ||
           is_type(std::string(peek(ahead)));
  }

  std::string name(bool is_member) {
    if (is_member && language_ == Language::cpp) take("template");
    const std::size_t start = at_;
    if (!is_member) take("::");
    for (;;) {
      const bool is_file = token().kind == Token::Kind::character && peek(1) == "::";
      if (token().kind != Token::Kind::word && !is_file) refuse();
      ++at_;
      take_template_arguments(start, is_member);
      if (peek() != "::" || token(1).kind != Token::Kind::word) return source_from(start);
      // In a subscript, `i::step` is a slice.
      if (in_subscript_ && (is_member || meaning_of_(source_from(start)) == Meaning::value))
        return source_from(start);
      ++at_;
    }
  }

  [[nodiscard]] bool is_type(const std::string& name) const {
    return is_one_of(name, type_words) || meaning_of_(name) == Meaning::type;
  }

  // Takes "(TYPE)" if that comes next.
  std::optional<Node> enclosed_type() {
    const std::size_t open = at_;
    if (take("(") && take_specifiers() && take_declarator() && peek() == ")") {
      Node type = make(open + 1, NodeKind::type, source_from(open + 1));
      ++at_;
      return type;
    }
    at_ = open;
    return std::nullopt;
  }

  bool take_specifiers() {
    bool has_base = false;
    for (bool is_tagged = false;;) {
      if (is_one_of(peek(), qualifiers)) {
        ++at_;
      } else if (is_one_of(peek(), language_ == Language::c ? "struct union enum"
                                                            : "struct union enum class typename")) {
        is_tagged = true;
        ++at_;
      } else if (is_one_of(peek(), type_words)) {
        has_base = true;
        ++at_;
      } else if (!has_base && (token().kind == Token::Kind::word || peek() == "::")) {
        const std::string text = name(false);
        const Meaning meaning = is_tagged ? Meaning::type : meaning_of_(text);
        // `(Name *)` can be nothing else, and gdb may know the type.
        const bool is_pointer =
            meaning == Meaning::unknown && peek() == "*" && is_one_of(peek(1), ") *");
        if (meaning != Meaning::type && !is_pointer) return false;
        has_base = true;
      } else {
        return has_base;
      }
    }
  }

  bool take_declarator() {
    while (is_one_of(peek(), "* & &&") || is_one_of(peek(), qualifiers)) ++at_;
    // As in `(*)[4]` and `(*)(int)`. `(int(x))` is an expression.
    const bool is_nested = peek() == "(" && is_one_of(peek(1), "* &") && peek(2) == ")";
    if (!is_nested && peek() != "[") return true;
    for (int open = 0; open > 0 || peek() != ")"; ++at_) {
      if (token().kind == Token::Kind::end) return false;
      open += peek() == "(" ? 1 : peek() == ")" ? -1 : 0;
    }
    return true;
  }

  std::vector<Token> tokens_;
  Language language_;
  const MeaningOf& meaning_of_;
  std::size_t at_ = 0;
  int depth_ = 0;
  int chained_ = 0;
  bool in_subscript_ = false;
};

}  // namespace

Node parse(std::string_view source, Language language, const MeaningOf& meaning_of) {
  return Parser(source, language, meaning_of).whole();
}

}  // namespace sonde::expr
