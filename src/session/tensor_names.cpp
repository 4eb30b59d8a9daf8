#include "session/tensor_names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

// An accessor has the pointer as a member, so it shows in the text.
bool points_at(const Value& value, std::string_view address) {
  return value.address ? value.address == parse_hex(address) : contains(value.text, address);
}

// The kernel's own parameter says more than that of a function which it calls.
std::string variable_for(Session& session, const ThreadRef& thread, std::string_view address) {
  const std::vector<Frame> frames = session.stack(thread);
  for (std::size_t index = frames.size(); index-- > 0;) {
    if (frames[index].kind != FrameKind::device || frames[index].hidden()) continue;
    for (const Variable& variable : session.locals({thread, index})) {
      if (points_at(variable.value, address)) return variable.name;
    }
  }
  return {};
}

struct NamedArray {
  std::string name;
  Elements elements;
};

// The Python variable that is the whole of an allocation, and no mere view of its start.
std::optional<NamedArray> array_at(Session& session, const ThreadRef& thread, Address start,
                                   std::int64_t bytes) {
  const std::vector<Frame> frames = session.stack(thread);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    if (frames[index].kind != FrameKind::python || frames[index].hidden()) continue;
    for (const Variable& variable : session.locals({thread, index})) {
      const std::optional<Elements>& elements = variable.value.elements;
      if (!elements || elements->start != start) continue;
      auto size = static_cast<std::int64_t>(elements->size);
      for (const std::int64_t extent : elements->shape) size *= extent;
      if (size == bytes && size > 0) return NamedArray{variable.name, *elements};
    }
  }
  return std::nullopt;
}

// Part of a description: from `lead` to the end of the word that follows it.
struct Phrase {
  std::size_t start;
  std::size_t end;
  std::string word;
};

std::optional<Phrase> phrase_in(const std::string& text, std::string_view lead,
                                std::size_t from = 0) {
  const std::size_t start = text.find(lead, from);
  const std::size_t end = start == std::string::npos ? start : text.find(' ', start + lead.size());
  if (end == std::string::npos) return std::nullopt;
  return Phrase{start, end, text.substr(start + lead.size(), end - start - lead.size())};
}

// Puts the array's element in place of the bytes of the access, as far as `end`.
void name_element(std::string& text, std::size_t end, const std::string& name,
                  const Elements& elements) {
  const auto access = phrase_in(text, " of ", text.find(':'));
  const auto offset = phrase_in(text, " at offset ");
  if (!access || !offset) return;
  const auto step = static_cast<std::int64_t>(elements.size);
  const std::int64_t bytes = parse_integer(offset->word).value_or(0);
  text.replace(access->start, end - access->start,
               fmt::format(" of element {} of `{}` ({}, shape [{}])",
                           (bytes < 0 ? bytes - step + 1 : bytes) / step, name, elements.type,
                           fmt::join(elements.shape, ", ")));
}

// "... of the allocation of 40 bytes at 0x70" may be all of an array in Python, such as CuPy's.
void name_allocation(Session& session, Stop& stop, const Phrase& size) {
  std::string& text = stop.description;
  const std::size_t at = text.find("0x", size.end);
  if (at == std::string::npos) return;
  const std::size_t end = std::min(text.find_first_not_of("0123456789abcdefx", at), text.size());
  const std::string address = text.substr(at, end - at);
  const ThreadRef& thread = stop.frame.thread;
  const auto found = array_at(session, thread, parse_hex(address).value_or(0),
                              parse_integer(size.word).value_or(0));
  if (!found) return;
  const std::string name = variable_for(session, thread, address);
  name_element(text, end, name.empty() ? found->name : name, found->elements);
}

// The runtime knows no type: "write of 4 bytes at offset 40 of the NumPy array at 0x70 (40 bytes)".
void name_array(Session& session, Stop& stop, const Phrase& array) {
  std::string& text = stop.description;
  const auto size = phrase_in(text, " (", array.end);
  if (!size) return;
  const ThreadRef& thread = stop.frame.thread;
  const auto found = array_at(session, thread, parse_hex(array.word).value_or(0),
                              parse_integer(size->word).value_or(0));
  const std::string name = variable_for(session, thread, array.word);
  if (!found) {
    if (!name.empty())
      text.replace(array.start, array.end - array.start, fmt::format("the NumPy array `{}`", name));
    return;
  }
  name_element(text, text.find(')', size->end) + 1, name.empty() ? found->name : name,
               found->elements);
}

}  // namespace

void name_tensor(Session& session, Stop& stop) {
  if (stop.reason != StopReason::fault && !stop.frame.thread.kernel) return;
  try {
    if (const auto tensor = phrase_in(stop.description, "the tensor at ")) {
      const std::string name = variable_for(session, stop.frame.thread, tensor->word);
      if (!name.empty())
        stop.description.replace(tensor->start, tensor->end - tensor->start, "`" + name + "`");
    } else if (const auto array = phrase_in(stop.description, "the NumPy array at ")) {
      name_array(session, stop, *array);
    } else if (const auto size = phrase_in(stop.description, "the allocation of ")) {
      name_allocation(session, stop, *size);
    }
  } catch (const Error& error) {
    // The address will do.
    if (error.code() == ErrorCode::tracer_lost) throw;
  }
}

}  // namespace sonde
