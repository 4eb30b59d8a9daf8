// gdb, GCC, Clang and the demangler each spell a type in their own way.
#pragma once

#include <string>
#include <string_view>

namespace sonde::values {

// The same for every spelling of one type. Qualifiers don't count.
std::string canonical_name(std::string_view name);

// Without template arguments or the standard libraries' inline namespaces.
std::string template_of(std::string_view name);

// As people write it: "std::vector<std::string>", with no default allocators and the like.
std::string short_type_name(std::string_view name);

}  // namespace sonde::values
