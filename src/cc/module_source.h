#pragma once

#include <string>
#include <string_view>

namespace sonde::cc {

// Prepares preprocessed device code to be a module. Each kernel gets an entry in the table of
// sonde_cpu/module.h, and the C library gives up the names that the source declares for itself.
// Throws `SourceError`.
std::string as_module(std::string_view preprocessed);

}  // namespace sonde::cc
