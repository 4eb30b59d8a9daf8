#include "values/formatter.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "values/scalars.h"
#include "values/user_formatters.h"

namespace sonde::values {
namespace {

using Kind = Type::Kind;

const Formatter* formatter_of(const Type& type) {
  static const auto table = [] {
    std::map<std::string_view, const Formatter*> rows;
    for (const auto family : {string_formatters(), sequence_formatters(), linked_formatters(),
                              holder_formatters(), torch_formatters(), cupy_formatters(),
                              eigen_formatters(), fragment_formatters(), python_formatters()}) {
      for (const Formatter& formatter : family) {
        for (const std::string_view name : split(formatter.templates, ' ')) rows[name] = &formatter;
      }
    }
    return rows;
  }();
  const bool is_pointer = type.kind() == Kind::pointer;
  const auto row =
      table.find(is_pointer ? type.target().template_name() + "*" : type.template_name());
  if (row != table.end()) return row->second;
  // A class that adds nothing to its base, as py::list adds nothing to py::handle, is shown as
  // that.
  const std::vector<Member> members = type.members();
  const bool adds_nothing =
      members.size() == 1 && members[0].is_base && !members[0].is_virtual_base;
  const Formatter* inherited = adds_nothing ? formatter_of(members[0].type) : nullptr;
  static constexpr Formatter as_base{
      "",
      [](const Object& object) { return contents_of(object.part(object.type.members().front())); }};
  return inherited != nullptr ? &as_base : nullptr;
}

// A base class's members stand among the object's own.
void add_members(const Object& object, std::vector<Element>& elements) {
  for (const Member& member : object.type.members()) {
    if (member.name.empty() && formatter_of(member.type) == nullptr) {
      add_members(object.part(member), elements);
    } else if (!member.name.starts_with("_vptr")) {
      const std::string name =
          member.name.empty() ? "<" + member.type.template_name() + ">" : member.name;
      elements.push_back({.value = object.part(member), .name = name});
    }
  }
}

Contents plain_contents(const Object& object) {
  const Type& type = object.type;
  if (type.kind() == Kind::reference) return contents_of(object.target());
  if (type.kind() == Kind::array && type.target().kind() != Kind::character) {
    return contiguous(object.at(object.address, type.target()), type.length());
  }
  if (type.kind() != Kind::record) return {.text = scalar_text(object)};
  if (!type.is_complete()) return {.text = "<no debug information for its type>"};
  std::vector<Element> members;
  add_members(object, members);
  return with_elements(Contents::Form::record, std::move(members));
}

}  // namespace

bool is_formatted(const Type& type) {
  if (formatter_of(type) != nullptr || has_user_formatter(type)) return true;
  if (type.kind() == Kind::array || type.kind() == Kind::reference) {
    // A class can hold a reference to its own kind.
    const Type target = type.target();
    return type.kind() == Kind::array ? is_formatted(target) : formatter_of(target) != nullptr;
  }
  return std::ranges::any_of(type.members(),
                             [](const Member& member) { return is_formatted(member.type); });
}

Contents contents_of(const Object& object) {
  return has_user_formatter(object.type) ? by_user_formatter(object) : library_contents(object);
}

Contents library_contents(const Object& object) {
  if (const Formatter* formatter = formatter_of(object.type)) {
    try {
      return formatter->read(object);
    } catch (const Error& error) {
      // A version of the library that the formatter doesn't know is shown as it is.
      if (error.code() != ErrorCode::unsupported) throw;
    }
  }
  return plain_contents(object);
}

Contents contiguous(const Object& first, std::size_t count) {
  constexpr std::size_t address_space = std::size_t{1} << 47U;
  const std::size_t size = first.type.size();
  if (size == 0 && count > 0) throw Error(ErrorCode::unsupported, "its elements' size is unknown");
  expect_sane(count == 0 ||
              (count < address_space / size && first.memory().try_read<char>(first.address) &&
               first.memory().try_read<char>(first.address + count * size - 1)));
  return {.form = Contents::Form::sequence,
          .count = count,
          .elements =
              [first, size](std::size_t start, std::size_t wanted) {
                std::vector<Element> elements;
                for (std::size_t i = start; i < start + wanted; ++i) {
                  elements.push_back({first.at(first.address + i * size, first.type)});
                }
                return elements;
              },
          .end = first.address + count * size,
          .array = vector_of(first, count)};
}

Contents with_elements(Contents::Form form, std::vector<Element> elements) {
  const std::size_t count = elements.size();
  return {.form = form,
          .count = count,
          .elements = [all = std::move(elements)](std::size_t start, std::size_t wanted) {
            const auto part = std::span(all).subspan(start, wanted);
            return std::vector(part.begin(), part.end());
          }};
}

Contents holding(const Object& held, std::string prefix) {
  Contents contents = with_elements(Contents::Form::holder, {{held}});
  contents.text = std::move(prefix);
  return contents;
}

}  // namespace sonde::values
