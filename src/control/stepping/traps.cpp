#include "control/stepping/traps.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "base/sort.h"
#include "target/registers.h"

namespace sonde {
namespace {

using arch::trap_instruction;

// Reading and writing the bytes between two traps is quicker than two more system calls.
constexpr Address widest_gap = 4096;

// `edit` is given each trap, and the byte at its address.
template <class Trap, class Edit>
void patch(Memory& memory, std::span<Trap> traps, Edit edit) {
  std::vector<std::uint8_t> bytes;
  while (!traps.empty()) {
    std::size_t count = 1;
    while (count < traps.size() && traps[count].address - traps[count - 1].address <= widest_gap)
      ++count;
    const Address start = traps.front().address;
    bytes.resize(traps[count - 1].address - start + 1);
    bytes.resize(memory.read_some(start, bytes.data(), bytes.size()));
    bool changed = false;
    for (Trap& trap : traps.first(count)) {
      if (trap.address - start >= bytes.size()) break;
      std::uint8_t& byte = bytes[trap.address - start];
      const std::uint8_t before = byte;
      edit(trap, byte);
      changed = changed || byte != before;
    }
    if (changed) memory.write_some(start, bytes.data(), bytes.size());
    traps = traps.subspan(count);
  }
}

constexpr auto restore = [](const auto& trap, std::uint8_t& byte) {
  if (byte == trap_instruction) byte = trap.original;
};

}  // namespace

void Traps::plant(std::vector<Address> addresses) {
  lift();
  sort_runs(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  planted_.clear();
  planted_.reserve(addresses.size());
  for (const Address address : addresses) planted_.push_back({address, trap_instruction});
  patch(memory_, std::span(planted_), [](Trap& trap, std::uint8_t& byte) {
    trap.original = std::exchange(byte, trap_instruction);
  });
  std::erase_if(planted_, [](const Trap& trap) { return trap.original == trap_instruction; });
  lifted_ = planted_.empty();
  if (lifted_) return;
  std::vector<Trap> merged;
  std::ranges::set_union(planted_, ever_planted_, std::back_inserter(merged), {}, &Trap::address,
                         &Trap::address);
  ever_planted_ = std::move(merged);
}

void Traps::lift() {
  if (!std::exchange(lifted_, true)) patch(memory_, std::span(planted_), restore);
}

bool Traps::was_at(Address address) const {
  return std::ranges::binary_search(planted_, address, {}, &Trap::address);
}

void Traps::lift_in(Memory& child) const {
  patch(child, std::span(ever_planted_), restore);
}

}  // namespace sonde
