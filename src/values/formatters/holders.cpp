// Smart pointers, and the types that hold a value or a few in place.
#include <fmt/format.h>

#include <array>

#include "values/formatter.h"
#include "values/scalars.h"

namespace sonde::values {
namespace {

Contents pointing(const Object& owner, Address target, const std::string& note = {}) {
  if (target == 0) return {.text = "nullptr"};
  const Type type = owner.type.argument(0);
  const std::string text = fmt::format("{:#x}{}", target, note);
  expect_sane(owner.memory().try_read<char>(target).has_value());
  if (type.kind() == Type::Kind::unknown) return {.text = text};
  if (type.kind() == Type::Kind::array)
    return {.text = text, .pointee = owner.at(target, type.target())};
  return holding(owner.at(target, type).most_derived(), text + " -> ");
}

// Each element of a tuple is in a base class that is named after its index.
std::optional<Object> tuple_leaf(const Object& tuple, std::size_t index) {
  for (const Member& member : tuple.type.members()) {
    if (!member.is_base && member.name != "__base_") continue;
    const Object part = tuple.part(member);
    const std::string name = part.type.template_name();
    if (name == "std::_Head_base" || name == "std::__tuple_leaf") {
      if (part.type.number_argument(0) != static_cast<std::int64_t>(index)) continue;
      return part.at(part.address, part.type.argument(1));
    }
    if (auto found = tuple_leaf(part, index)) return found;
  }
  return std::nullopt;
}

Contents tuple(const Object& object) {
  std::vector<Element> elements;
  while (const auto leaf = tuple_leaf(object, elements.size())) elements.push_back({*leaf});
  return with_elements(Contents::Form::sequence, std::move(elements));
}

Contents shared_ptr(const Object& object) {
  if (object.word(1) == 0) return pointing(object, object.word(0));
  const std::int64_t owners = owner_count(object);
  if (owners == 0 && object.type.template_name() == "std::weak_ptr") return {.text = "expired"};
  expect_sane(owners > 0);
  return pointing(object, object.word(0),
                  fmt::format(" ({} owner{})", owners, owners > 1 ? "s" : ""));
}

Contents sole_owner(const Object& object) {
  return pointing(object, smart_pointers_target(object));
}

Contents optional(const Object& object) {
  const std::uint64_t engaged = object.inner({"_M_engaged", "__engaged_"}).number();
  expect_sane(engaged <= 1);
  if (engaged == 0) return {.text = "nullopt"};
  return holding(object.at(object.address, object.type.argument(0)));
}

Contents variant(const Object& object) {
  const Object index = object.inner({"_M_index", "__index"});
  if (index.number() + 1 == std::uint64_t{1} << (index.type.size() * 8))
    return {.text = "valueless"};
  std::optional<Object> rest = object.inner({"_M_u", "__data"});
  for (std::uint64_t i = 0; rest && i < index.number(); ++i) {
    rest = rest->member(rest->member("_M_rest") ? "_M_rest" : "__tail");
  }
  expect_sane(rest && (rest->member("_M_first") || rest->member("__head")));
  const Object head = rest.value_or(object).inner({"_M_first", "__head"});
  const std::optional<Object> value = head.member("__value");
  return holding(value ? *value : head.at(head.address, head.type.argument(0)));
}

Contents atomic(const Object& object) {
  return contents_of(object.at(object.address, object.type.argument(0)));
}

Contents number(const Object& object) {
  const std::optional<ElementType> type = element_type_of(object.type);
  if (!type) return {.text = "<can't be read>"};
  return {.text = number_text(*type, object.memory().read_bytes(object.address, type->size))};
}

constexpr std::array holders_table = {
    Formatter{"std::shared_ptr std::weak_ptr", shared_ptr},
    Formatter{"std::unique_ptr std::reference_wrapper c10::intrusive_ptr", sole_owner},
    Formatter{"std::optional", optional},
    Formatter{"std::variant", variant},
    Formatter{"std::tuple", tuple},
    Formatter{"std::atomic", atomic},
    Formatter{"std::complex c10::complex __half __nv_bfloat16 __hip_bfloat16 hip_bfloat16 "
              "__nv_fp8_e5m2 __nv_fp8_e4m3 c10::Half c10::BFloat16 Eigen::half Eigen::bfloat16",
              number},
};

}  // namespace

Address smart_pointers_target(const Object& owner) {
  // A deleter with data of its own may come first.
  const auto is_pair = [](const Member& member) {
    return member.type.template_name() == "std::tuple";
  };
  const auto pair =
      owner.type.template_name() == "std::unique_ptr" ? owner.search(is_pair) : std::nullopt;
  return (pair ? tuple_leaf(*pair, 0) : std::nullopt).value_or(owner).word(0);
}

std::int64_t owner_count(const Object& owner) {
  if (owner.word(1) == 0) return 0;
  // libc++ counts the owners after the first.
  return owner.search("_M_refcount") ? owner.memory().read<std::int32_t>(owner.word(1) + 8)
                                     : owner.memory().read<std::int64_t>(owner.word(1) + 8) + 1;
}

std::span<const Formatter> holder_formatters() {
  return holders_table;
}

}  // namespace sonde::values
