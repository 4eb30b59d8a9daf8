// Dictionaries, sets and the attributes of instances.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cpython/objects.h"

namespace sonde::cpython {

// Returns whether to go on. A set's entries have no value.
using EntryVisitor = std::function<bool(Address key, Address value)>;

// In the order that Python iterates them.
void visit_dict(Objects& objects, Address dict, const EntryVisitor& visit);
void visit_set(Objects& objects, Address set, const EntryVisitor& visit);

// The value of a string key, or 0. `dict` may be null.
Address find_in_dict(Objects& objects, Address dict, std::string_view key);

struct Binding {
  std::string name;
  Address object = 0;
};

// The entries that have string keys. `dict` may be null, or another kind of mapping.
void add_bindings(Objects& objects, Address dict, std::vector<Binding>& bindings);

// What the object itself holds: its `__slots__`, then its `__dict__`, which may not exist yet.
std::vector<Binding> attributes(Objects& objects, Address object);

// The first of the object's classes that has this name, or null.
const Type* defining_class(Objects& objects, Address object, std::string_view name);

}  // namespace sonde::cpython
