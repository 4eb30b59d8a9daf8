// The modules that were built for checking.
#pragma once

#include <cstdint>
#include <vector>

#include "module_abi.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu::modules {

// Changes whenever a module comes or goes.
std::uint64_t generation();

// With --check they are on from the start. `catch nan` needs them later.
void turn_checks_on();
// For a recording. Returns false if the system forbids writing to code.
bool hook_writes();
// Every access and every line, for as long as a replay lasts.
void hook_everything(bool wanted);
// `module_abi::Pad::line`, while everything is hooked.
std::uint64_t line_of_pad(std::uint64_t address);

std::vector<const module_abi::Variable*> variables();

// The user's line for a check or a call; no file if it is not the user's.
Place place_of(std::uint64_t return_address);
// The same from the low half of the address.
Place place_of_site(std::uint32_t site);
// Whether the address lies among a module's checks.
bool holds_code(std::uint64_t address);

}  // namespace sonde_cpu::modules
