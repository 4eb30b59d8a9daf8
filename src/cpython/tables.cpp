#include "cpython/tables.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace sonde::cpython {
namespace {

// No name is looked for, and no namespace listed, beyond this many entries.
constexpr std::size_t most_names = 100'000;
// A corrupt size must not make a walk over a huge mapping of zeros.
constexpr std::size_t longest_gap = std::size_t{1} << 20;

// An array of entries, each with a key and perhaps a value in the next word.
struct Entries {
  Address first_key = 0;
  std::size_t stride = 0;
  std::size_t count = 0;

  [[nodiscard]] Address key_at(std::size_t index) const { return first_key + index * stride; }
};

Entries entries_of(Objects& objects, Address keys) {
  const DictLayout& at = objects.layout().dict;
  std::size_t index_bytes = 0;
  bool has_hashes = true;
  if (present(at.keys_log2_index_bytes)) {
    index_bytes =
        std::size_t{1} << (objects.get<std::uint8_t>(keys, at.keys_log2_index_bytes) & 63);
    has_hashes = objects.get<std::uint8_t>(keys, at.keys_kind) == 0;
  } else {
    const std::size_t size = objects.count(keys, at.keys_size);
    index_bytes = size << (int{size > 0xff} + int{size > 0xffff} + int{size > 0xffffffff});
  }
  const std::size_t hash_size = has_hashes ? word_size : 0;
  return {.first_key = keys + at.keys_indices + index_bytes + hash_size,
          .stride = hash_size + 2 * word_size,
          .count = objects.count(keys, at.keys_entry_count)};
}

void visit_entries(Objects& objects, const Entries& entries, const EntryVisitor& visit) {
  for (std::size_t i = 0, gap = 0; i < entries.count; ++i) {
    const Address value = objects.pointer(entries.key_at(i), word_size);
    gap = value == 0 ? gap + 1 : 0;
    if (gap > longest_gap) Reader::corrupt(entries.first_key);
    if (value != 0 && !visit(objects.pointer(entries.key_at(i)), value)) return;
  }
}

// Which of the shared keys have been set, in the order that they were.
std::vector<std::size_t> order_of(Objects& objects, Address values, std::size_t key_count) {
  const DictLayout& at = objects.layout().dict;
  std::vector<std::size_t> order;
  if (at.values_header_size != 0) {
    const std::int64_t capacity = objects.get<std::uint8_t>(values, 0);
    const std::int64_t first = at.values_header_size + capacity * word_size;
    for (int i = 0; i < objects.get<std::uint8_t>(values, 1); ++i) {
      order.push_back(objects.get<std::uint8_t>(values, first + i));
    }
  } else if (at.order_precedes_values) {
    for (int i = 0; i < objects.get<std::uint8_t>(values, -2); ++i) {
      order.push_back(objects.get<std::uint8_t>(values, -3 - i));
    }
  } else {
    for (std::size_t i = 0; i < std::min(key_count, most_names); ++i) order.push_back(i);
  }
  return order;
}

void visit_split(Objects& objects, Address keys, Address values, const EntryVisitor& visit) {
  const Entries entries = entries_of(objects, keys);
  const Items slots{values + objects.layout().dict.values_header_size, entries.count};
  for (const std::size_t index : order_of(objects, values, entries.count)) {
    const Address value = objects.item(slots, index);
    if (value != 0 && !visit(objects.pointer(entries.key_at(index)), value)) return;
  }
}

EntryVisitor binder(Objects& objects, std::vector<Binding>& bindings) {
  return [&objects, &bindings, seen = std::size_t{0}](Address key, Address value) mutable {
    if (objects.is_string(key)) bindings.push_back({objects.string(key), value});
    return ++seen < most_names;
  };
}

void add_slots(Objects& objects, Address object, std::vector<Binding>& bindings) {
  struct Member {  // PyMemberDef, which is part of the stable ABI
    Address name;
    std::int32_t type;
    std::int64_t offset;
    std::int32_t flags;
    Address documentation;
  };
  constexpr std::int32_t object_member = 16;
  constexpr std::size_t most_slots = 1024;
  const std::vector<Address>& mro = objects.type_of(object).mro;
  for (auto base = mro.rbegin(); base != mro.rend(); ++base) {
    if (!objects.type_at(*base).on_heap()) continue;
    const Address members = objects.pointer(*base, objects.layout().type.members);
    for (std::size_t i = 0; members != 0 && i < most_slots; ++i) {
      const auto member = objects.get<Member>(members + i * sizeof(Member));
      if (member.name == 0) break;
      const Address value =
          member.type == object_member ? objects.pointer(object, member.offset) : 0;
      if (value != 0) bindings.push_back({objects.c_string(member.name), value});
    }
  }
}

void add_managed(Objects& objects, Address object, std::vector<Binding>& bindings) {
  const Layout& at = objects.layout();
  const Type& type = objects.type_of(object);
  const Address dict = objects.pointer(object, at.instance.managed_dict);
  Address values = 0;
  if (at.instance.dict_may_be_values && (dict & 1) != 0) {
    values = dict + 1;
  } else if (dict != 0) {
    add_bindings(objects, dict, bindings);
  } else if (present(at.instance.managed_values)) {
    values = objects.pointer(object, at.instance.managed_values);
  } else if ((type.flags & at.instance.inline_values_flag) != 0) {
    constexpr Offset still_valid = 3;
    const Address embedded = object + objects.count(type.address, at.type.basic_size);
    if (objects.get<std::uint8_t>(embedded, still_valid) != 0) values = embedded;
  }
  if (values == 0) return;
  visit_split(objects, objects.pointer(type.address, at.type.shared_keys), values,
              binder(objects, bindings));
}

Address plain_dict_of(Objects& objects, Address object) {
  const Layout& at = objects.layout();
  const Type& type = objects.type_of(object);
  if (at.python2_values && (type.is("instance") || type.is("classobj"))) {
    return objects.field(object, 1);
  }
  const auto offset = objects.get<std::int64_t>(type.address, at.type.dict_offset);
  if (offset >= 0) return offset == 0 ? 0 : objects.pointer(object, offset);
  // A negative offset counts from the end of an object whose size varies.
  const auto size = objects.get<std::uint64_t>(object, at.object.size);
  const std::uint64_t end = objects.count(type.address, at.type.basic_size) +
                            std::min(size, -size) * objects.count(type.address, at.type.item_size);
  return objects.pointer(object + (end + word_size - 1) / word_size * word_size, offset);
}

void visit_table(Objects& objects, Address dict, const EntryVisitor& visit) {
  const DictLayout& at = objects.layout().dict;
  if (present(at.table)) {
    const Entries entries{.first_key = objects.pointer(dict, at.table) + word_size,
                          .stride = 3 * word_size,
                          .count = objects.count(dict, at.mask) + 1};
    visit_entries(objects, entries, visit);
  } else if (const Address values = objects.pointer(dict, at.values); values != 0) {
    visit_split(objects, objects.pointer(dict, at.keys), values, visit);
  } else {
    visit_entries(objects, entries_of(objects, objects.pointer(dict, at.keys)), visit);
  }
}

// An OrderedDict keeps its order in a list of its own. Empty for any other dictionary.
std::function<Address()> ordered_keys(Objects& objects, Address dict) {
  if (objects.type_of(dict).is("dict")) return {};
  if (objects.builtin_base(dict, "collections.OrderedDict") != nullptr) {
    constexpr Offset next_in_node = 16;
    const Address table = objects.builtin_base(dict, "dict")->address;
    const Address first =
        objects.pointer(dict + objects.count(table, objects.layout().type.basic_size));
    return [&objects, node = first]() mutable {
      return objects.pointer(std::exchange(node, objects.pointer(node, next_in_node)));
    };
  }
  if (!objects.layout().python2_values) return {};
  // In Python 2 each link is a list: the previous link, the next, and the key.
  const Address root = find_in_dict(objects, plain_dict_of(objects, dict), "_OrderedDict__root");
  if (root == 0) return {};
  return [&objects, link = root]() mutable {
    link = objects.item(objects.items(link).value_or(Items{}), 1);
    return objects.item(objects.items(link).value_or(Items{}), 2);
  };
}

}  // namespace

void visit_dict(Objects& objects, Address dict, const EntryVisitor& visit) {
  const std::function<Address()> next_key = ordered_keys(objects, dict);
  if (!next_key) return visit_table(objects, dict, visit);
  // The table is searched once for each batch of keys, and only as far as that needs.
  std::size_t left = objects.count(dict, objects.layout().dict.used);
  for (std::size_t batch = 256; left > 0; batch *= 8) {
    std::vector<Address> keys(std::min(batch, left));
    std::unordered_map<Address, Address> values;
    for (Address& key : keys) {
      key = next_key();
      if (key == 0 || !values.emplace(key, 0).second) Reader::corrupt(dict);
    }
    std::size_t missing = keys.size();
    visit_table(objects, dict, [&](Address key, Address value) {
      const auto wanted = values.find(key);
      if (wanted != values.end()) wanted->second = value;
      return wanted == values.end() || --missing > 0;
    });
    for (const Address key : keys) {
      if (values[key] == 0) Reader::corrupt(dict);
      if (!visit(key, values[key])) return;
    }
    left -= keys.size();
  }
}

void visit_set(Objects& objects, Address set, const EntryVisitor& visit) {
  const Layout& at = objects.layout();
  const Entries entries{.first_key = objects.pointer(set, at.value.set_table) + at.value.set_key,
                        .stride = 2 * word_size,
                        .count = objects.count(set, at.value.set_mask) + 1};
  for (std::size_t i = 0, gap = 0; i < entries.count; ++i) {
    const Address key = objects.pointer(entries.key_at(i));
    gap = key == 0 ? gap + 1 : 0;
    if (gap > longest_gap) Reader::corrupt(set);
    if (key == 0) continue;
    // A removed key leaves a placeholder behind.
    const bool removed = at.python2_values ? objects.equals(key, "<dummy key>")
                                           : objects.get<std::int64_t>(entries.key_at(i), 8) == -1;
    if (!removed && !visit(key, 0)) return;
  }
}

Address find_in_dict(Objects& objects, Address dict, std::string_view key) {
  if (dict == 0 || objects.builtin_base(dict, "dict") == nullptr) return 0;
  Address found = 0;
  std::size_t seen = 0;
  visit_table(objects, dict, [&](Address candidate, Address value) {
    if (objects.equals(candidate, key)) found = value;
    if (++seen > most_names) Reader::corrupt(dict);  // so that it is never taken for absent
    return found == 0;
  });
  return found;
}

void add_bindings(Objects& objects, Address dict, std::vector<Binding>& bindings) {
  if (dict == 0 || objects.builtin_base(dict, "dict") == nullptr) return;
  visit_dict(objects, dict, binder(objects, bindings));
}

std::vector<Binding> attributes(Objects& objects, Address object) {
  std::vector<Binding> bindings;
  add_slots(objects, object, bindings);
  if ((objects.type_of(object).flags & objects.layout().instance.managed_dict_flag) != 0) {
    add_managed(objects, object, bindings);
  } else {
    add_bindings(objects, plain_dict_of(objects, object), bindings);
  }
  return bindings;
}

const Type* defining_class(Objects& objects, Address object, std::string_view name) {
  for (const Address base : objects.type_of(object).mro) {
    if (find_in_dict(objects, objects.pointer(base, objects.layout().type.dict), name) != 0)
      return &objects.type_at(base);
  }
  return nullptr;
}

}  // namespace sonde::cpython
