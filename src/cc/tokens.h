#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::cc {

struct Token {
  enum class Kind : std::uint8_t { word, literal, punctuation, directive };

  std::string_view text;  // punctuation is one character, so `<<<` and `<< <` read alike
  Kind kind;
  std::uint32_t file;
  std::uint32_t line;
};

struct SourceFile {
  std::string_view quoted_name;  // as a line marker spells it
  bool is_system = false;
};

// The tokens of preprocessed C++, which must outlive them. Line markers are consumed; any other
// directive, such as a pragma, is one token.
class Tokens {
 public:
  static constexpr std::size_t none = SIZE_MAX;

  // Throws `SourceError` if brackets nest too deeply.
  explicit Tokens(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  // Beyond either end, an empty token.
  [[nodiscard]] const Token& operator[](std::size_t index) const {
    return index < tokens_.size() ? tokens_[index] : end_;
  }
  [[nodiscard]] bool is(std::size_t index, std::string_view text) const {
    return (*this)[index].text == text;
  }
  [[nodiscard]] bool is_word(std::size_t index) const {
    return (*this)[index].kind == Token::Kind::word;
  }
  [[nodiscard]] bool is_scope_operator(std::size_t first) const {
    return is(first, ":") && is(first + 1, ":") && offset(first) + 1 == offset(first + 1);
  }
  [[nodiscard]] bool opens(std::size_t index) const {
    return partner(index) != none && partner(index) > index;
  }
  // The other one of a pair of (), [] or {}; or `none`.
  [[nodiscard]] std::size_t partner(std::size_t index) const {
    return index < partners_.size() ? partners_[index] : none;
  }
  // The next token, passing over a bracketed group whole.
  [[nodiscard]] std::size_t after(std::size_t index) const {
    return (opens(index) ? partner(index) : index) + 1;
  }

  [[nodiscard]] std::size_t offset(std::size_t index) const {
    return (*this)[index].text.data() - text_.data();
  }
  [[nodiscard]] std::size_t end_offset(std::size_t index) const {
    return offset(index) + (*this)[index].text.size();
  }
  [[nodiscard]] const SourceFile& file(std::size_t index) const {
    return files_[(*this)[index].file];
  }
  // "a.cu:7"
  [[nodiscard]] std::string place(std::size_t index) const;
  // On a line of its own, a marker that says that what follows is where this token is.
  [[nodiscard]] std::string line_marker(std::size_t index) const;
  // The tokens of [first, end) on one line.
  [[nodiscard]] std::string spell(std::size_t first, std::size_t end) const;

 private:
  void pair_brackets();

  std::string_view text_;
  std::vector<Token> tokens_;
  std::vector<std::size_t> partners_;
  std::vector<SourceFile> files_;
  Token end_;
};

// A mistake in the user's source. `what()` is "file:line: error: ...", as a compiler prints it.
class SourceError : public std::runtime_error {
 public:
  SourceError(const Tokens& tokens, std::size_t token, std::string_view message);
  SourceError(std::string_view place, std::string_view message);
};

// How deep brackets may nest, and how many parts a name may have. Compilers stop well before.
inline constexpr std::size_t deepest_source = 1024;

// The name inside a line marker's or an assembler directive's quotes.
std::string unquote(std::string_view quoted);

}  // namespace sonde::cc
