#include "values/object.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <memory>

#include "base/error.h"
#include "values/catalog.h"

namespace sonde::values {
namespace {

bool is_polymorphic(const Type& type) {
  return std::ranges::any_of(type.members(), [](const Member& member) {
    return member.name.starts_with("_vptr") || (member.is_base && is_polymorphic(member.type));
  });
}

}  // namespace

void expect_sane(bool holds) {
  if (!holds) throw Error(ErrorCode::memory_fault, "not constructed, or corrupt");
}

Object Object::part(const Member& member) const {
  const Address offset =
      member.is_virtual_base ? memory().read<Address>(word(0) - member.offset) : member.offset;
  return {scene, member.type, address + offset, member.first_bit, member.bit_count};
}

std::optional<Object> Object::member(std::string_view name) const {
  const std::vector<Member> members = type.members();
  const auto own = std::ranges::find(members, name, &Member::name);
  if (own != members.end()) return part(*own);
  for (const Member& each : members) {
    if (auto found = each.name.empty() ? part(each).member(name) : std::nullopt) return found;
  }
  return std::nullopt;
}

std::optional<Object> Object::search(const std::function<bool(const Member&)>& wanted) const {
  for (std::deque<Object> queue = {*this}; !queue.empty(); queue.pop_front()) {
    for (const Member& member : queue.front().type.members()) {
      queue.push_back(queue.front().part(member));
      if (wanted(member)) return queue.back();
    }
  }
  return std::nullopt;
}

std::optional<Object> Object::search(std::string_view name) const {
  return search([&](const Member& member) { return member.name == name; });
}

Object Object::inner(std::initializer_list<std::string_view> names) const {
  const auto found = search(
      [&](const Member& member) { return std::ranges::find(names, member.name) != names.end(); });
  if (!found) throw Error(ErrorCode::unsupported, "its members are not as expected");
  return *found;
}

std::uint64_t Object::number() const {
  const std::size_t bits = bit_count > 0 ? bit_count : std::min<std::size_t>(type.size(), 8) * 8;
  if (bits == 0) throw Error(ErrorCode::unsupported, "its type is unknown");
  __extension__ unsigned __int128 raw = 0;
  const std::string bytes = memory().read_bytes(address, (first_bit + bits + 7) / 8);
  bytes.copy(reinterpret_cast<char*>(&raw), sizeof raw);
  const std::uint64_t at_top = static_cast<std::uint64_t>(raw >> first_bit) << (64 - bits);
  const Type::Kind kind =
      type.kind() == Type::Kind::enumeration ? type.target().kind() : type.kind();
  if (kind != Type::Kind::signed_integer && kind != Type::Kind::character) {
    return at_top >> (64 - bits);
  }
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(at_top) >> (64 - bits));
}

Object Object::most_derived() const {
  if (address == 0 || !is_polymorphic(type)) return *this;
  const std::string name = dynamic_type_name(memory(), address);
  const std::optional<Type> whole = type.catalog()->find(name, 0);
  if (!whole || !whole->is_complete()) return *this;
  return at(address + memory().read<Address>(word(0) - 16), *whole);
}

std::string dynamic_type_name(const Memory& memory, Address object) {
  const auto word = [&](Address at) { return memory.try_read<Address>(at).value_or(0); };
  return type_info_name(memory, word(word(object) - 8));
}

std::string type_info_name(const Memory& memory, Address type_info) {
  const Address name = memory.try_read<Address>(type_info + 8).value_or(0);
  if (!memory.try_read<char>(name)) return {};
  std::string mangled = memory.read_c_string(name, 1024);
  if (mangled.starts_with('*')) mangled.erase(0, 1);  // it is private to its file
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : "";
}

}  // namespace sonde::values
