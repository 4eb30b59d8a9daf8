// Follows values that were never written, and watches for NaNs.
//
// Such a read is harmless until its value is used. The compiler says whether the same statement
// branches on it or stores it. Beyond that, the value is recognised when it reaches global memory.
#include <algorithm>
#include <array>
#include <cstring>

#include "check/checker.h"
#include "check/poison.h"
#include "engine/block.h"
#include "engine/options.h"
#include "engine/text.h"

namespace sonde_cpu {
namespace {

constexpr std::size_t most_unwritten_reads = 16;
// An integer this near the poison is taken for a sum that started from it.
constexpr std::uint64_t nearness = 1 << 14;

// The poison as a float, and as the upper word of a double, after conversions among the four types.
constexpr std::array<std::uint32_t, 5> poison_forms = {poison::word, 0x7fdbffdb, 0x7fff6000,
                                                       0x7ffb0000, 0x7fff6fff};

template <class T>
T value_at(std::uint64_t address) {
  T value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

template <class Bits>
bool any_is_nan(const Access& access, Bits infinity) {
  for (std::uint64_t at = 0; at + sizeof(Bits) <= access.size; at += sizeof(Bits)) {
    if ((value_at<Bits>(access.address + at) & static_cast<Bits>(~Bits{0}) >> 1) > infinity)
      return true;
  }
  return false;
}

bool is_near(std::uint64_t value, std::uint64_t centre) {
  return value - centre + nearness < 2 * nearness;
}

std::string never_written(const Access& access, const Memory& memory) {
  if (memory.kind != Memory::Kind::local)
    return "uninitialised memory: " + describe(access, memory) + ", which was never written";
  if (memory.start == 0) return "uninitialised local: read of a variable that was never written";
  return "uninitialised local: " + describe(access, memory) + ", which was never written";
}

}  // namespace

// A copy of a structure reads its padding too, so one written byte is enough.
bool Checker::is_unwritten(const Access& access, const Window& window) {
  const bool is_shared = window.space == Space::shared;
  if (!is_shared && !window.may_be_unwritten) return false;
  const std::uint64_t end = access.address + access.size;
  for (std::uint64_t at = access.address; at < end; at = next_word(at)) {
    const Record& write = window.history.writes()[at / word_size - window.start / word_size];
    const unsigned int written = !is_shared || write.serial() == serial_ ? write.written() : 0;
    if ((written & bytes_of_word(at, end)) != 0) return false;
    // Copies and code that is not checked leave no record, but they replace the poison.
    for (unsigned int byte = 0; !is_shared && byte < word_size; ++byte) {
      if ((written >> byte & 1) == 0 && !poison::is_at_byte(at / word_size * word_size + byte))
        return false;
    }
  }
  if (is_shared) poison::fill(access.address, access.size);
  return true;
}

void Checker::read_unwritten(const Access& access, const Memory& memory) {
  if (access.has(module_abi::overwrites)) return;
  const auto same = std::ranges::find_if(unwritten_, [&](const UnwrittenRead& read) {
    return read.place.line == place_.line && read.place.file == place_.file;
  });
  const bool is_used = same != unwritten_.end() && same->is_used;
  if (same != unwritten_.end() || unwritten_.size() == most_unwritten_reads)
    unwritten_.erase(same != unwritten_.end() ? same : unwritten_.begin());
  UnwrittenRead& read =
      unwritten_.emplace_back(UnwrittenRead{access, memory, place_, worker_.current, is_used});
  watches_values_ = true;
  if (access.has(module_abi::is_atomic) && access.writes) return report_use(read, "is updated");
  if (access.has(module_abi::decides)) return report_use(read, "decides a branch or an address");
  // A structure is copied eight bytes at a time, with any members that were left unset.
  const bool may_be_padding = memory.kind == Memory::Kind::local && access.size > word_size &&
                              !access.has(module_abi::is_real);
  if (access.has(module_abi::feeds_store) && !may_be_padding) self().stores_unwritten = true;
}

void Checker::report_use(UnwrittenRead& read, const char* use) {
  read.is_used = true;
  const bool is_here = read.place.line == place_.line && read.place.file == place_.file;
  const std::string where = is_here ? "" : ", at " + describe(read.place);
  report({.check = Check::uninitialised,
          .description = never_written(read.access, read.memory) + where + "; its value " + use,
          .other = is_here ? Place{} : read.place});
}

void Checker::finish_block() {
  for (const UnwrittenRead& read : unwritten_) {
    if (read.is_used || read.memory.kind == Memory::Kind::local) continue;
    block_.warn({.check = Check::uninitialised,
                 .description = never_written(read.access, read.memory) +
                                "; its value was not seen to reach a result",
                 .place = read.place},
                read.thread);
  }
}

void Checker::inspect_finished_write() {
  sonde_cpu_watches_write = 0;
  const Write write = std::exchange(write_, {});
  const Access& access = write.access;
  void* const bytes = reinterpret_cast<void*>(access.address);
  const bool stores_unwritten = std::exchange(self().stores_unwritten, false);
  if (write.is_undone) {
    std::memcpy(bytes, write.before.data(), access.size);
    return;
  }
  if (write.race && std::memcmp(bytes, write.before.data(), access.size) != 0) report(*write.race);
  if (write.space == Space::stack) return;
  if (write.space == Space::global && !unwritten_.empty()) {
    // The earliest read that explains the value is where it came from.
    auto source = std::ranges::find_if(
        unwritten_, [&](const UnwrittenRead& read) { return holds_unwritten(access, read); });
    if (stores_unwritten &&
        (source == unwritten_.end() || unwritten_.back().memory.kind != Memory::Kind::local))
      source = unwritten_.end() - 1;
    if (source != unwritten_.end()) return report_use(*source, "is stored in global memory");
  }
  if (launch_->catches_nan && holds_nan(access) && !launch_->has_found_nan.exchange(true)) {
    const Memory memory = memory_at(access.address);
    report({.description = memory.start != 0 ? "NaN in a " + describe(access, memory)
                                             : format("NaN stored at %#lx", access.address),
            .is_nan = true});
  }
}

bool Checker::holds_unwritten(const Access& access, const UnwrittenRead& read) const {
  const bool is_local = read.memory.kind == Memory::Kind::local;
  if (is_local && read.thread != worker_.current && !read.access.has(module_abi::is_real))
    return false;
  if (!is_local && holds_nan(access)) return true;
  if (access.size == 2)
    return read.access.size == 2 && value_at<std::uint16_t>(access.address) == poison::half;
  if (!read.access.has(module_abi::is_real) && !access.has(module_abi::is_real)) {
    if (access.size == word_size && is_near(value_at<std::uint32_t>(access.address), poison::word))
      return true;
    constexpr std::uint64_t wide = std::uint64_t{poison::word} << 32 | poison::word;
    const auto value = access.size == sizeof wide ? value_at<std::uint64_t>(access.address) : wide;
    if (value != wide && is_near(value, wide)) return true;
  }
  if (is_local && access.size > word_size && !access.has(module_abi::is_real)) return false;
  for (std::uint64_t at = 0; at + word_size <= access.size; at += word_size) {
    const std::uint32_t magnitude = value_at<std::uint32_t>(access.address + at) & INT32_MAX;
    if (std::ranges::find(poison_forms, magnitude) != poison_forms.end()) return true;
  }
  return false;
}

// Halves, vectors and atomics are stored as integers, so their type is that of the parameter.
bool Checker::holds_nan(const Access& access) const {
  ElementType type = launch_->type_at(access.address);
  if (access.has(module_abi::is_real))
    type = access.size == sizeof(float) ? ElementType::float32 : ElementType::float64;
  switch (type) {
    case ElementType::float16:
      return any_is_nan<std::uint16_t>(access, 0x7c00);
    case ElementType::bfloat16:
      return any_is_nan<std::uint16_t>(access, 0x7f80);
    case ElementType::float32:
      return any_is_nan<std::uint32_t>(access, 0x7f800000);
    case ElementType::float64:
      return any_is_nan<std::uint64_t>(access, 0x7ff0000000000000);
    default:
      return false;
  }
}

}  // namespace sonde_cpu
