#pragma once

#include <string>
#include <string_view>

namespace sonde::cc {

std::string without_colour(std::string_view text);

// The headers declare nothing that the CPU device can't run, so each use of such a thing is a
// compiler error. This says what those errors mean, one line for each name; or nothing.
std::string explain_refusals(std::string_view diagnostics);

// Whether all of g++'s errors are for what nvcc accepts in device code, as -fpermissive does.
bool is_only_stricter_than_nvcc(std::string_view diagnostics);

// Whether `-lNAME` is one of the vendors' binary libraries. Every use of one has been refused by
// the time of linking, so the link goes on without it.
bool is_vendor_library(std::string_view name);

}  // namespace sonde::cc
