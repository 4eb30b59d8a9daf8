#include "cpython/standard_library.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "cpython/literals.h"
#include "cpython/tables.h"

namespace sonde::cpython {
namespace {

// The fields of a deque, and of each block in its linked list.
constexpr int left_block_field = 1;
constexpr int left_index_field = 3;
constexpr int maximum_length_field = 6;
constexpr std::size_t items_per_block = 64;

// A date or a time has a hash, a byte that says whether it has a time zone, and then packed digits.
class Moment {
 public:
  Moment(Repr& repr, Address object)
      : repr_(repr), start_(object + repr.objects().layout().value.payload + word_size) {}

  void read_date() {
    for (const int size : {2, 1, 1}) numbers_.push_back(take(size));
  }

  void read_time() {
    for (const int size : {1, 1, 1, 3}) numbers_.push_back(take(size));
    for (int dropped = 0; dropped < 2 && numbers_.back() == 0; ++dropped) numbers_.pop_back();
    is_folded_ = take(1) != 0;
    const std::int64_t next_word = (at_ + word_size - 1) / word_size * word_size;
    if (repr_.objects().get<char>(start_) != 0) zone_ = repr_.objects().pointer(start_, next_word);
  }

  void write(const std::string& type) {
    repr_.add(fmt::format("{}({}", type, fmt::join(numbers_, ", ")));
    if (zone_ != 0) {
      repr_.add(", tzinfo=");
      repr_.write(zone_);
    }
    repr_.add(is_folded_ ? ", fold=1)" : ")");
  }

 private:
  int take(int bytes) {
    int number = 0;
    while (bytes-- > 0) number = number << 8 | repr_.objects().get<std::uint8_t>(start_, at_++);
    return number;
  }

  Repr& repr_;
  Address start_;
  std::int64_t at_ = 1;
  std::vector<int> numbers_;
  bool is_folded_ = false;
  Address zone_ = 0;
};

template <bool HasDate, bool HasTime>
void write_moment(Repr& repr, Address object) {
  Moment moment(repr, object);
  if (HasDate) moment.read_date();
  if (HasTime) moment.read_time();
  moment.write(repr.objects().type_of(object).name);
}

std::array<int, 3> parts_of_duration(Objects& objects, Address object) {
  return objects.get<std::array<int, 3>>(object, objects.layout().value.payload + word_size);
}

void write_duration(Repr& repr, Address object) {
  constexpr std::array units = {"days", "seconds", "microseconds"};
  const std::array<int, 3> amounts = parts_of_duration(repr.objects(), object);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (amounts.at(i) != 0) parts.push_back(fmt::format("{}={}", units.at(i), amounts.at(i)));
  }
  if (parts.empty()) parts.emplace_back("0");
  repr.add(fmt::format("{}({})", repr.objects().type_of(object).name, fmt::join(parts, ", ")));
}

void write_zone(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const Address offset = objects.field(object, 0);
  const Address name = objects.field(object, 1);
  if (name == 0 && parts_of_duration(objects, offset) == std::array<int, 3>{})
    return repr.add("datetime.timezone.utc");
  repr.add("datetime.timezone(");
  repr.write(offset);
  if (name != 0 && repr.start_element(1)) repr.write(name);
  repr.add(")");
}

void write_deque(Repr& repr, Address object) {
  if (repr.is_cycle()) return repr.add("[...]");
  Objects& objects = repr.objects();
  repr.add(objects.type_of(object).short_name() + "([");
  const std::vector<Address> items =
      deque_items(objects, object, 0, std::min(objects.size_of(object), repr.room() + 1));
  for (std::size_t i = 0; i < items.size() && repr.start_element(i); ++i) repr.write(items[i]);
  const auto longest = static_cast<std::int64_t>(objects.field(object, maximum_length_field));
  repr.add(longest < 0 ? "])" : fmt::format("], maxlen={})", longest));
}

constexpr std::array native_writers{
    Writer{"datetime.datetime", write_moment<true, true>},
    Writer{"datetime.date", write_moment<true, false>},
    Writer{"datetime.time", write_moment<false, true>},
    Writer{"datetime.timedelta", write_duration},
    Writer{"datetime.timezone", write_zone},
    Writer{"collections.deque", write_deque},
};

Address attribute_named(const std::vector<Binding>& bindings, std::string_view name) {
  const auto found = std::ranges::find(bindings, name, &Binding::name);
  return found != bindings.end() ? found->object : 0;
}

// pathlib joins and tidies a path's parts only when its text is first wanted.
std::optional<std::u32string> text_of_path(Objects& objects, Address object) {
  constexpr std::size_t longest_part = 4096;
  constexpr std::size_t most_parts = 256;
  const std::vector<Binding> slots = attributes(objects, object);
  const Address parts = attribute_named(slots, "_raw_paths") | attribute_named(slots, "_parts");
  const std::optional<Items> items = parts != 0 ? objects.items(parts) : std::nullopt;
  if (!items || items->count > most_parts) return std::nullopt;
  std::u32string root;
  std::u32string rest;
  for (std::size_t i = 0; i < items->count; ++i) {
    if (!objects.is_string(objects.item(*items, i))) return std::nullopt;
    const std::u32string part = objects.characters(objects.item(*items, i), longest_part).start;
    if (part.starts_with(U'/')) {
      root = part.starts_with(U"//") && !part.starts_with(U"///") ? U"//" : U"/";
      rest.clear();
    }
    for (std::size_t at = 0, end = 0; at < part.size(); at = end + 1) {
      end = std::min(part.find(U'/', at), part.size());
      const std::u32string name = part.substr(at, end - at);
      if (!name.empty() && name != U".") rest += (rest.empty() ? U"" : U"/") + name;
    }
  }
  return root.empty() && rest.empty() ? U"." : root + rest;
}

bool write_path(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const auto is_posix = [&](Address base) { return objects.type_at(base).name == "PurePosixPath"; };
  if (std::ranges::none_of(objects.type_of(object).mro, is_posix)) return false;
  const std::optional<std::u32string> text = text_of_path(objects, object);
  if (!text || text->size() > repr.room()) return false;
  repr.add(fmt::format("{}({})", objects.type_of(object).short_name(), quote(*text, false).text));
  return true;
}

bool write_fraction(Repr& repr, Address object) {
  const std::vector<Binding> slots = attributes(repr.objects(), object);
  repr.add(repr.objects().type_of(object).short_name() + "(");
  repr.write(attribute_named(slots, "_numerator"));
  repr.add(", ");
  repr.write(attribute_named(slots, "_denominator"));
  repr.add(")");
  return true;
}

bool write_named_tuple(Repr& repr, Address object, const Type& owner) {
  Objects& objects = repr.objects();
  const Address members = objects.pointer(owner.address, objects.layout().type.dict);
  const Address fields = find_in_dict(objects, members, "_fields");
  const std::optional<Items> names = fields != 0 ? objects.items(fields) : std::nullopt;
  const std::optional<Items> items = objects.items(object);
  if (!names || !items || names->count != items->count || repr.is_cycle()) return false;
  repr.add(objects.type_of(object).short_name() + "(");
  for (std::size_t i = 0; i < items->count && repr.start_element(i); ++i) {
    repr.add(objects.string(objects.item(*names, i)) + "=");
    repr.write(objects.item(*items, i));
  }
  repr.add(")");
  return true;
}

// For a class whose `__repr__` is written in Python.
bool write_by_class(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const Type* owner = defining_class(objects, object, "__repr__");
  if (owner == nullptr || !owner->on_heap()) return false;
  if (objects.builtin_base(object, "tuple") != nullptr)
    return write_named_tuple(repr, object, *owner);
  if (owner->name != "PurePath" && owner->name != "Fraction") return false;
  const std::string name = qualified_name(objects, *owner);
  if (name == "fractions.Fraction") return write_fraction(repr, object);
  return name.starts_with("pathlib.") && write_path(repr, object);
}

}  // namespace

bool write_standard_value(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  if (objects.layout().python2_values) return false;
  const Type& type = objects.type_of(object);
  for (const Address base : type.mro) {
    const auto* writer =
        std::ranges::find(native_writers, objects.type_at(base).name, &Writer::type);
    if (writer == native_writers.end()) continue;
    // A subclass can hold more than its base shows, as pandas' Timestamp holds nanoseconds.
    if (!same_repr(objects, type.address, base)) return false;
    writer->write(repr, object);
    return true;
  }
  return type.on_heap() && write_by_class(repr, object);
}

bool is_deque(Objects& objects, Address object) {
  return !objects.layout().python2_values &&
         std::ranges::any_of(objects.type_of(object).mro, [&](Address base) {
           return objects.type_at(base).name == "collections.deque";
         });
}

std::vector<Address> deque_items(Objects& objects, Address deque, std::size_t start,
                                 std::size_t end) {
  // A block is a link to the left, its items, and a link to the right.
  Address block = objects.field(deque, left_block_field);
  std::size_t index = objects.field(deque, left_index_field);
  if (index > items_per_block) Reader::corrupt(deque);
  std::vector<Address> items;
  for (index += start; start + items.size() < end; ++index) {
    for (; index >= items_per_block; index -= items_per_block)
      block = objects.pointer(block, static_cast<std::int64_t>(items_per_block + 1) * word_size);
    items.push_back(objects.pointer(block, static_cast<std::int64_t>(index + 1) * word_size));
  }
  return items;
}

}  // namespace sonde::cpython
