#include "cc/edits.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace sonde::cc {

void Edits::insert_before(std::size_t token, std::string text) {
  edits_.push_back({tokens_.offset(token), 0, std::move(text)});
}

void Edits::insert_after(std::size_t token, std::string text) {
  edits_.push_back({tokens_.end_offset(token), 0, std::move(text)});
}

void Edits::replace(std::size_t token, std::string text) {
  const std::string_view old = tokens_[token].text;
  if (text.size() < old.size()) text.resize(old.size(), ' ');
  text.append(std::ranges::count(old, '\n'), '\n');
  edits_.push_back({tokens_.offset(token), old.size(), std::move(text)});
}

void Edits::erase(std::size_t first, std::size_t end) {
  for (std::size_t token = first; token < end; ++token) replace(token, "");
}

void Edits::replace_all(std::size_t first, std::size_t end, std::string text) {
  std::erase_if(edits_, [&](const Edit& edit) {
    return edit.offset > tokens_.offset(first) && edit.offset < tokens_.end_offset(end - 1);
  });
  replace(first, std::move(text));
  erase(first + 1, end);
}

std::string Edits::spell(std::size_t first, std::size_t end) const {
  std::vector<Edit> inside;
  std::ranges::copy_if(edits_, std::back_inserter(inside), [&](const Edit& edit) {
    return edit.offset >= tokens_.offset(first) && edit.offset < tokens_.end_offset(end - 1);
  });
  std::ranges::stable_sort(inside, {},
                           [](const Edit& edit) { return std::pair(edit.offset, edit.length); });
  std::string text;
  auto next = inside.begin();
  for (std::size_t token = first; token < end; ++token) {
    if (token > first && tokens_.end_offset(token - 1) != tokens_.offset(token)) text += ' ';
    bool is_replaced = false;
    for (; next != inside.end() && next->offset <= tokens_.offset(token); ++next) {
      if (!is_replaced) text += next->text;
      is_replaced = is_replaced || next->length > 0;
    }
    if (!is_replaced) text += tokens_[token].text;
  }
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::string Edits::apply() {
  std::ranges::stable_sort(edits_, {},
                           [](const Edit& edit) { return std::pair(edit.offset, edit.length); });
  std::string result;
  std::size_t done = 0;
  for (const Edit& edit : edits_) {
    if (edit.offset < done) continue;
    result.append(tokens_.text().substr(done, edit.offset - done)).append(edit.text);
    done = edit.offset + edit.length;
  }
  return result.append(tokens_.text().substr(done));
}

}  // namespace sonde::cc
