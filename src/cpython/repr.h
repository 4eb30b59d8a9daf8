// Shows an object as repr() would, as far as memory alone can tell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cpython/objects.h"

namespace sonde::cpython {

// Builds one bounded text. Whatever it can't be sure of makes the text inexact.
class Repr {
 public:
  explicit Repr(Objects& objects) : objects_(objects) {}

  // Never throws: what can't be read says so in the text.
  void write(Address object);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool exact() const { return exact_; }

  // For the writers of each kind of object.
  [[nodiscard]] Objects& objects() const { return objects_; }
  void add(std::string_view text) { text_ += text; }
  void doubt() { exact_ = false; }
  [[nodiscard]] std::size_t room() const;
  [[nodiscard]] bool is_outermost() const { return open_.size() == 1; }
  // Whether the object being written lies inside itself.
  [[nodiscard]] bool is_cycle() const;
  // Writes the comma before an element, or an ellipsis and false if there is no room for one.
  bool start_element(std::size_t index);

 private:
  void write_unguarded(Address object);

  Objects& objects_;
  std::string text_;
  bool exact_ = true;
  std::vector<Address> open_;
};

// How to show one built-in type, and the types that derive from it.
struct Writer {
  std::string_view type;
  void (*write)(Repr& repr, Address object);
  bool names_type = false;  // its text already says which derived type it is
};

// Null if the type has none.
const Writer* find_writer(const Type& type);

bool same_repr(Objects& objects, Address type, Address other);

// "package.module.Outer.Inner", or "int".
std::string qualified_name(Objects& objects, const Type& type);

}  // namespace sonde::cpython
