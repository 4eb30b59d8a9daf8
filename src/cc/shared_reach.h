// Finds the functions of a file that can never be handed the address of shared memory. Such an
// address does not outlive its block, so it stays among the functions that one kernel calls.
#pragma once

#include <set>
#include <span>
#include <string_view>

namespace sonde::cc {

// Whether a function stands between the runtime and a kernel: see `Glue` in sonde_cpu/launch.h.
bool is_glue(std::string_view symbol);

// `lines` is GCC's assembly of a file whose device functions no other file calls.
std::set<std::string_view> functions_without_shared_memory(std::span<const std::string_view> lines);

}  // namespace sonde::cc
