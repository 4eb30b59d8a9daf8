#include "frontends/commands/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "frontends/commands/source_text.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

constexpr std::string_view returned_name = "$_retval";

// The length of the $, $$, $N, $$N or $_retval that `text` starts with, or 0.
std::size_t length_of_reference(std::string_view text) {
  if (!text.starts_with('$')) return 0;
  const std::size_t end =
      text.starts_with(returned_name)
          ? returned_name.size()
          : std::min(text.find_first_not_of("0123456789", text.starts_with("$$") ? 2 : 1),
                     text.size());
  return end < text.size() && is_in_word(text[end]) ? 0 : end;
}

bool is_number_text(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0 &&
         text.find_first_not_of("0123456789.e+-") == std::string_view::npos;
}

// Empty if the value has no literal in the language of `frame`.
std::string literal_for(const ValueHistory::Entry& entry, const Frame& frame) {
  const Value& value = entry.value;
  const bool in_python = frame.kind == FrameKind::python;
  if (entry.kind == FrameKind::python) {
    const bool is_plain = contains(" str bytes bool NoneType ", " " + value.type + " ") &&
                          in_python && !value.text.ends_with("...");
    return is_plain || is_number_text(value.text) ? "(" + value.text + ")" : "";
  }
  // A char reads "97 'a'".
  std::string number(cut_word(value.text).first);
  if (number == "true" || number == "false") number = number == "true" ? "1" : "0";
  if (value.address && value.type.ends_with('*')) {
    number = fmt::format("{:#x}", *value.address);
  } else if (!is_number_text(number) || value.child_count > 0) {
    return {};
  }
  const bool can_cast = !in_python && !is_fortran_source(frame.file) && !value.type.empty() &&
                        value.type.find_first_of("=&") == std::string::npos;
  return can_cast ? fmt::format("(({})({}))", value.type, number) : "(" + number + ")";
}

}  // namespace

void ValueHistory::add(std::string expression, Value value, FrameKind kind) {
  entries_.push_back({std::move(expression), std::move(value), kind, stop_});
}

void ValueHistory::note_stop(const Stop& stop, FrameKind kind) {
  ++stop_;
  returned_.reset();
  if (!stop.returned) return;
  returned_ = entries_.size();
  add("returned", *stop.returned, kind);
}

const ValueHistory::Entry* ValueHistory::named_by(std::string_view text) const {
  if (text.empty() || length_of_reference(text) != text.size()) return nullptr;
  if (text == returned_name) {
    if (returned_) return &entries_[*returned_];
    throw Error(ErrorCode::evaluation, "no function has just returned",
                "`finish` runs until this one does.");
  }
  const bool from_end = text.starts_with("$$");
  const std::string_view digits = text.substr(from_end ? 2 : 1);
  const std::int64_t count = std::ssize(entries_);
  const std::int64_t number =
      digits.empty() ? int{from_end} : parse_integer(digits).value_or(count + 1);
  const std::int64_t place = from_end || number == 0 ? count - number : number;
  if (place >= 1 && place <= count) return &entries_[place - 1];
  throw Error(ErrorCode::evaluation, fmt::format("the history has no {}", text),
              "`show values` lists what has been printed.");
}

std::string ValueHistory::spelling_of(std::string_view reference, Session& session,
                                      const FrameRef& frame) const {
  const Entry& entry = *named_by(reference);
  const Value& value = entry.value;
  std::string literal = literal_for(entry, session.stack(frame.thread).at(frame.index));
  if (!literal.empty()) return literal;
  if (entry.stop == stop_ && !value.expression.empty()) {
    try {
      const bool may_run_code = entry.kind == FrameKind::python;  // for its repr
      if (session.evaluate(frame, value.expression, may_run_code).text == value.text)
        return "(" + value.expression + ")";
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
    }
  }
  throw Error(ErrorCode::evaluation,
              fmt::format("only the text of {} is left: it may have changed since", reference),
              "Print it again. To keep an object, give it a name: $kept = EXPRESSION");
}

std::string ValueHistory::expand(std::string_view text, Session& session,
                                 const FrameRef& frame) const {
  std::string expanded;
  for (std::size_t at = 0; at < text.size();) {
    const bool starts_word = at == 0 || !is_in_word(text[at - 1]);
    if (const std::size_t length = starts_word ? length_of_reference(text.substr(at)) : 0) {
      expanded += spelling_of(text.substr(at, length), session, frame);
      at += length;
      continue;
    }
    const bool is_quote = text[at] == '"' || text[at] == '\'';
    const std::size_t end = is_quote ? std::min(end_of_string(text, at), text.size()) : at + 1;
    expanded += text.substr(at, end - at);
    at = end;
  }
  return expanded;
}

}  // namespace sonde::commands
