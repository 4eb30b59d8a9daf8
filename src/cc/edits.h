#pragma once

#include <string>
#include <vector>

#include "cc/tokens.h"

namespace sonde::cc {

// Changes to a text, by token. They keep its line breaks, and so its line numbers.
class Edits {
 public:
  explicit Edits(const Tokens& tokens) : tokens_(tokens) {}

  void insert_before(std::size_t token, std::string text);
  void insert_after(std::size_t token, std::string text);
  // Shorter text is padded, which keeps the columns of what follows. A token's first replacement
  // wins.
  void replace(std::size_t token, std::string text);
  void erase(std::size_t first, std::size_t end);
  // Puts `text` in the place of [first, end), and drops the edits that were made inside.
  void replace_all(std::size_t first, std::size_t end, std::string text);

  // The tokens of [first, end) on one line, with their edits.
  [[nodiscard]] std::string spell(std::size_t first, std::size_t end) const;
  [[nodiscard]] std::string apply();

 private:
  struct Edit {
    std::size_t offset;
    std::size_t length;
    std::string text;
  };

  const Tokens& tokens_;
  std::vector<Edit> edits_;
};

}  // namespace sonde::cc
