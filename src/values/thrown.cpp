#include "values/thrown.h"

#include "values/object.h"
#include "values/type_names.h"

namespace sonde::values {
namespace {

constexpr std::size_t most_types = 64;
constexpr std::size_t longest_message = 2000;

// By the Itanium C++ ABI.
void add_type(const Memory& memory, Address object, Address type_info, Thrown& thrown) {
  if (thrown.types.size() == most_types) return;
  const auto word = [&](Address at) { return memory.try_read<Address>(at).value_or(0); };
  const std::string name = short_type_name(type_info_name(memory, type_info));
  thrown.types.push_back(name);
  // Each of these begins with a pointer to its text.
  if (name == "std::runtime_error" || name == "std::logic_error" || name == "c10::Error") {
    thrown.message = memory.read_c_string(word(object + 8), longest_message);
  }
  if (name == "char const*") thrown.message = memory.read_c_string(word(object), longest_message);
  const std::string kind = dynamic_type_name(memory, type_info);
  if (kind.ends_with("__si_class_type_info"))
    add_type(memory, object, word(type_info + 16), thrown);
  const std::size_t bases =
      kind.ends_with("__vmi_class_type_info") ? word(type_info + 16) >> 32U : 0;
  for (std::size_t i = 0; i < bases && i < most_types; ++i) {
    const auto flags = static_cast<std::int64_t>(word(type_info + 32 + 16 * i));
    const auto offset = static_cast<Address>(flags / 256 - (flags < 0 && flags % 256 != 0 ? 1 : 0));
    const bool is_virtual = flags % 2 != 0;
    add_type(memory, object + (is_virtual ? word(word(object) + offset) : offset),
             word(type_info + 24 + 16 * i), thrown);
  }
}

}  // namespace

Thrown read_thrown(const Memory& memory, Address object, Address type_info) {
  Thrown thrown;
  add_type(memory, object, type_info, thrown);
  return thrown;
}

}  // namespace sonde::values
