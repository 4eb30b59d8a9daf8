#include "cc/rtl.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace sonde::cc {
namespace {

// Wider types are copied in pieces, for which hardware asks no more than this.
constexpr std::int64_t widest_alignment = 16;

int size_of_mode(std::string_view mode) {
  static constexpr std::array<std::pair<std::string_view, int>, 13> scalars = {{{"QI", 1},
                                                                                {"HI", 2},
                                                                                {"HF", 2},
                                                                                {"BF", 2},
                                                                                {"SI", 4},
                                                                                {"SF", 4},
                                                                                {"DI", 8},
                                                                                {"DF", 8},
                                                                                {"XF", 10},
                                                                                {"TI", 16},
                                                                                {"TF", 16},
                                                                                {"OI", 32},
                                                                                {"XI", 64}}};
  const auto scalar =
      std::ranges::find_if(scalars, [&](const auto& each) { return mode.ends_with(each.first); });
  if (scalar == scalars.end()) return 0;
  const auto count = mode.starts_with('V') ? parse_integer(mode.substr(1, mode.size() - 3)) : 1;
  return static_cast<int>(count.value_or(0)) * scalar->second;
}

}  // namespace

RtlMemory read_rtl_memory(std::string_view rtl) {
  // Notes follow the pattern, and have operands of their own.
  rtl = rtl.substr(0, rtl.find("(expr_list"));
  RtlMemory memory;
  memory.is_volatile = contains(rtl, "(mem/v");
  std::size_t at = 0;
  while (memory.size == 0 && (at = rtl.find("(mem", at)) != std::string_view::npos) {
    at = rtl.find(':', at);
    if (at == std::string_view::npos) break;
    const std::string_view mode = rtl.substr(at + 1, rtl.find(' ', at) - at - 1);
    // A push names the stack first.
    if (rtl.substr(at + 1 + mode.size()).starts_with(" (pre_")) continue;
    memory.size = size_of_mode(mode);
    memory.is_real = mode == "SF" || mode == "DF";
  }
  if (memory.size == 0) return memory;

  // The attributes end in " A32])", the alignment in bits. Constants are in brackets too.
  for (std::size_t end = at; (end = rtl.find("])", end + 1)) != std::string_view::npos;) {
    const std::size_t mark = rtl.rfind(" A", end);
    if (mark == std::string_view::npos || mark < at) continue;
    const auto bits = parse_integer(rtl.substr(mark + 2, end - mark - 2));
    if (!bits) continue;
    std::string_view object = rtl.substr(0, rtl.rfind(" S", mark));
    object.remove_prefix(std::min(object.rfind(") [") + 3, object.size()));
    object.remove_prefix(std::min(object.find(' ') + 1, object.size()));
    if (object.ends_with("+0") || object.empty())
      memory.alignment = static_cast<int>(std::clamp<std::int64_t>(*bits / 8, 1, widest_alignment));
    memory.object = object.substr(0, object.rfind('+'));
    break;
  }
  return memory;
}

}  // namespace sonde::cc
