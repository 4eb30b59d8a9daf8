#include "values/type.h"

#include <dwarf.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "values/catalog.h"
#include "values/dies.h"
#include "values/type_names.h"

namespace sonde::values {

struct Builtin {
  std::string_view name;
  Type::Kind kind;
  std::size_t size;
  const Builtin* plain = nullptr;  // for a typedef
};

namespace {

// By every usual spelling.
std::map<std::string, Builtin, std::less<>> builtin_types() {
  using Kind = Type::Kind;
  std::map<std::string, Builtin, std::less<>> types;
  const auto add = [&](Builtin type, std::initializer_list<std::string_view> spellings,
                       std::string_view typedefs = {}) {
    const Builtin* plain = &types.emplace(type.name, type).first->second;
    types.emplace(canonical_name(type.name), type);
    for (const std::string_view spelling : spellings) types.emplace(canonical_name(spelling), type);
    for (const std::string_view name : split(typedefs, ' ')) {
      if (!name.empty()) types.emplace(name, Builtin{name, type.kind, type.size, plain});
    }
  };
  add({"bool", Kind::boolean, 1}, {"_Bool"});
  add({"char", Kind::character, 1}, {});
  add({"signed char", Kind::signed_integer, 1}, {}, "int8_t");
  add({"unsigned char", Kind::unsigned_integer, 1}, {}, "uint8_t");
  add({"short", Kind::signed_integer, 2}, {"signed short"}, "int16_t");
  add({"unsigned short", Kind::unsigned_integer, 2}, {}, "uint16_t");
  add({"int", Kind::signed_integer, 4}, {"signed"}, "int32_t");
  add({"unsigned int", Kind::unsigned_integer, 4}, {}, "uint32_t");
  add({"long", Kind::signed_integer, 8}, {"signed long"}, "int64_t ssize_t ptrdiff_t intptr_t");
  add({"unsigned long", Kind::unsigned_integer, 8}, {}, "uint64_t size_t std::size_t uintptr_t");
  add({"long long", Kind::signed_integer, 8}, {"signed long long"});
  add({"unsigned long long", Kind::unsigned_integer, 8}, {});
  add({"__int128", Kind::signed_integer, 16}, {"signed __int128"});
  add({"unsigned __int128", Kind::unsigned_integer, 16}, {});
  add({"wchar_t", Kind::signed_integer, 4}, {});
  add({"char16_t", Kind::unsigned_integer, 2}, {});
  add({"char32_t", Kind::unsigned_integer, 4}, {});
  add({"float", Kind::floating, 4}, {});
  add({"double", Kind::floating, 8}, {});
  add({"long double", Kind::floating, 16}, {});
  return types;
}

constexpr int most_layers = 64;

bool is_record(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_qualifier(int tag) {
  return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
         tag == DW_TAG_atomic_type;
}

Type::Kind kind_of_encoding(Dwarf_Die die) {
  switch (number_in(die, DW_AT_encoding).value_or(0)) {
    case DW_ATE_boolean:
      return Type::Kind::boolean;
    case DW_ATE_signed_char:
      return name_of(die) == "char" ? Type::Kind::character : Type::Kind::signed_integer;
    case DW_ATE_signed:
      return Type::Kind::signed_integer;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
      return Type::Kind::unsigned_integer;
    case DW_ATE_float:
      return Type::Kind::floating;
    case DW_ATE_complex_float:
      return Type::Kind::complex;
    default:
      return Type::Kind::unknown;
  }
}

// A virtual base is found by "dup, deref, CONSTANT, minus, deref, plus".
std::size_t place_in_vtable(Dwarf_Die base) {
  Dwarf_Attribute attribute;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  dwarf_getlocation(dwarf_attr(&base, DW_AT_data_member_location, &attribute), &steps, &count);
  if (count < 3) return 0;
  const bool literal = steps[2].atom >= DW_OP_lit0 && steps[2].atom <= DW_OP_lit31;
  return literal ? steps[2].atom - DW_OP_lit0 : steps[2].number;
}

void place_bits(Member& member, Dwarf_Die die) {
  member.bit_count = number_in(die, DW_AT_bit_size).value_or(0);
  if (member.bit_count == 0) return;
  std::size_t bit = number_in(die, DW_AT_data_bit_offset).value_or(member.offset * 8);
  // Before version 4, DWARF counts from the most significant bit.
  if (const auto from_top = number_in(die, DW_AT_bit_offset)) {
    bit += member.type.size() * 8 - *from_top - member.bit_count;
  }
  member.offset = bit / 8;
  member.first_bit = bit % 8;
}

}  // namespace

Type Type::builtin(std::string_view name) {
  static const auto types = builtin_types();
  auto found = types.find(name);
  if (found == types.end())
    found =
        name.starts_with("std::") ? types.find(name.substr(5)) : types.find(canonical_name(name));
  Type type;
  if (found != types.end()) type.builtin_ = &found->second;
  return type;
}

int Type::tag() const {
  Dwarf_Die die = die_.value_or(Dwarf_Die{});
  return die_ && wraps_.empty() ? dwarf_tag(&die) : 0;
}

Type Type::wrapped(std::int64_t wrap) const {
  Type type = *this;
  type.wraps_.push_back(wrap);
  return type;
}

Type Type::type_of(Dwarf_Die die) const {
  Type type;
  type.catalog_ = catalog_;
  Dwarf_Attribute attribute;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) != nullptr)
    type.die_ = die;
  if (const auto elsewhere = type.die_ ? die_in(*type.die_, DW_AT_signature) : std::nullopt) {
    type.die_ = elsewhere;
  }
  return type;
}

// DWARF's pointers and arrays, as wraps.
Type Type::unfolded() const {
  if (!die_) return *this;
  if (tag() == DW_TAG_pointer_type) return type_of(*die_).pointer();
  if (tag() == DW_TAG_reference_type || tag() == DW_TAG_rvalue_reference_type) {
    return type_of(*die_).wrapped(reference_to);
  }
  if (tag() != DW_TAG_array_type) return *this;
  Type type = type_of(*die_);
  each_child(*die_, [&](Dwarf_Die range) {
    const auto last = number_in(range, DW_AT_upper_bound);
    const auto length = number_in(range, DW_AT_count).value_or(last ? *last + 1 : 0);
    type.wraps_.insert(type.wraps_.begin(), static_cast<std::int64_t>(length));
  });
  return type;
}

Type Type::plain() const {
  Type type = *this;
  if (builtin_ != nullptr && builtin_->plain != nullptr && wraps_.empty())
    type.builtin_ = builtin_->plain;
  for (int i = 0; i < most_layers && type.die_; ++i) {
    if (type.tag() != DW_TAG_typedef && !is_qualifier(type.tag())) break;
    type = type_of(*type.die_);
  }
  if (type.die_ && is_record(type.tag()) && dwarf_hasattr(&*type.die_, DW_AT_declaration) != 0) {
    type.die_ = catalog_->definition_of(*type.die_);
  }
  return type.unfolded();
}

Type::Kind Type::kind() const {
  const Type type = plain();
  if (!type.wraps_.empty()) {
    if (type.wraps_.back() == pointer_to) return Kind::pointer;
    return type.wraps_.back() == reference_to ? Kind::reference : Kind::array;
  }
  if (builtin_ != nullptr) return builtin_->kind;
  if (type.die_ && type.tag() == DW_TAG_base_type) return kind_of_encoding(*type.die_);
  if (type.tag() == DW_TAG_enumeration_type) return Kind::enumeration;
  return is_record(type.tag()) ? Kind::record : Kind::unknown;
}

std::string Type::name() const {
  const Type type = unfolded();
  if (!type.wraps_.empty()) {
    const std::string inner = type.target().name();
    const std::string gap = inner.ends_with('*') ? "" : " ";
    if (type.wraps_.back() < 0) return inner + gap + (type.wraps_.back() == pointer_to ? "*" : "&");
    const std::string extent = "[" + std::to_string(type.wraps_.back()) + "]";
    if (!inner.ends_with(']')) return inner + gap + extent;
    const std::size_t first = inner.find_last_not_of("[]0123456789") + 1;
    return inner.substr(0, first) + extent + inner.substr(first);
  }
  if (!die_) return builtin_ != nullptr ? std::string(builtin_->name) : "void";
  // GCC writes "long unsigned int".
  if (const Type usual = tag() == DW_TAG_base_type ? builtin(name_of(*die_)) : Type();
      usual.size() > 1)
    return usual.name();
  if (tag() == DW_TAG_subroutine_type) return "function";
  if (!is_qualifier(tag())) return catalog_->qualified_name(*die_);
  std::string inner = type_of(*die_).name();
  if (tag() != DW_TAG_const_type) return inner;
  return inner.ends_with('*') ? inner + " const" : "const " + inner;
}

std::string Type::template_name() const {
  const Type type = plain();
  if (!type.die_ || type.tag() == 0) return "";
  if (!name_of(*type.die_).empty()) return template_of(type.name());
  // "typedef struct { ... } Name" is known by its typedef.
  Type named = *this;
  for (int i = 0; i < most_layers && named.die_ && named.tag() != type.tag(); ++i) {
    const Type next = type_of(*named.die_);
    if (named.tag() == DW_TAG_typedef && next.tag() == type.tag()) return template_of(named.name());
    named = next;
  }
  return "";
}

bool Type::is_complete() const {
  Type type = plain();
  return !type.wraps_.empty() || builtin_ != nullptr ||
         (type.die_ && dwarf_hasattr(&*type.die_, DW_AT_declaration) == 0);
}

std::size_t Type::size() const {
  const Type type = plain();
  if (!type.wraps_.empty()) return type.wraps_.back() < 0 ? 8 : length() * target().size();
  if (!type.die_) return builtin_ != nullptr ? builtin_->size : 0;
  if (const auto size = number_in(*type.die_, DW_AT_byte_size)) return *size;
  // Clang leaves the description of strings to the standard library.
  if (template_name() != "std::basic_string") return 0;
  const std::string spelled = type.name();
  if (spelled.starts_with("std::basic_string")) return 8;
  return spelled.starts_with("std::__cxx11") ? 32 : 24;
}

std::size_t Type::alignment() const {
  const Type type = plain();
  const Kind what = type.kind();
  if (what == Kind::array) return target().alignment();
  if (what != Kind::record)
    return std::max<std::size_t>(1, size() / (what == Kind::complex ? 2 : 1));
  if (!type.die_ || !type.is_complete()) return 8;
  std::size_t most = number_in(*type.die_, DW_AT_alignment).value_or(1);
  for (const Member& member : type.members()) {
    const std::size_t own = member.type.alignment();
    const bool packed = member.bit_count == 0 && (member.offset % own != 0 || size() % own != 0);
    if (packed && !member.is_virtual_base) return 1;
    most = std::max(most, own);
  }
  return most;
}

Type Type::target() const {
  Type type = plain();
  if (type.wraps_.empty()) return type.die_ ? type_of(*type.die_) : Type();
  type.wraps_.pop_back();
  return type;
}

std::size_t Type::length() const {
  return kind() == Kind::array ? static_cast<std::size_t>(plain().wraps_.back()) : 0;
}

std::vector<Member> Type::members() const {
  const Type type = plain();
  std::vector<Member> members;
  if (!type.die_ || !is_record(type.tag())) return members;
  each_child(*type.die_, [&](Dwarf_Die die) {
    const bool is_base = dwarf_tag(&die) == DW_TAG_inheritance;
    if (!is_base && dwarf_tag(&die) != DW_TAG_member) return;
    if (dwarf_hasattr(&die, DW_AT_declaration) != 0) return;
    Member member{.name = std::string(name_of(die)),
                  .type = type_of(die),
                  .offset = number_in(die, DW_AT_data_member_location).value_or(0),
                  .is_base = is_base,
                  .is_virtual_base = number_in(die, DW_AT_virtuality).value_or(0) != 0};
    if (member.is_virtual_base) member.offset = place_in_vtable(die);
    place_bits(member, die);
    members.push_back(std::move(member));
  });
  return members;
}

Dwarf_Die Type::template_parameter(std::size_t index) const {
  std::vector<Dwarf_Die> parameters;
  if (const Type type = plain(); type.die_) {
    each_child(*type.die_, [&](Dwarf_Die die) {
      if (dwarf_tag(&die) == DW_TAG_template_type_parameter ||
          dwarf_tag(&die) == DW_TAG_template_value_parameter) {
        parameters.push_back(die);
      }
    });
  }
  if (index < parameters.size()) return parameters[index];
  throw Error(ErrorCode::unsupported, "the debug information lacks a template argument");
}

Type Type::argument(std::size_t index) const {
  return type_of(template_parameter(index));
}

std::int64_t Type::number_argument(std::size_t index) const {
  return static_cast<std::int64_t>(
      number_in(template_parameter(index), DW_AT_const_value).value_or(0));
}

std::string Type::enumerator(std::uint64_t value) const {
  const std::uint64_t mask = size() < 8 ? (std::uint64_t{1} << (size() * 8)) - 1 : ~0ULL;
  std::string found;
  each_child(plain().die_.value_or(Dwarf_Die{}), [&](Dwarf_Die die) {
    const auto number = number_in(die, DW_AT_const_value);
    if (found.empty() && number && ((*number ^ value) & mask) == 0) found = name_of(die);
  });
  return found;
}

}  // namespace sonde::values
