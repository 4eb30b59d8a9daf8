#include "cc/edits.h"

#include <algorithm>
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
