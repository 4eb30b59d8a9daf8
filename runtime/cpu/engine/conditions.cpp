#include "engine/conditions.h"

#include <link.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstring>
#include <optional>

#include "device_launch_parameters.h"
#include "engine/block.h"
#include "engine/debugger.h"

namespace sonde_cpu {
namespace {

using abi::Operation;
using Word = std::uint64_t;
using Answer = std::optional<Word>;

constexpr std::size_t deepest_stack = 64;
constexpr std::size_t first_xmm_offset = 160;
constexpr Word dwarf_rsp = 7;

Word bits(double real) {
  return std::bit_cast<Word>(real);
}

class Machine {
 public:
  Machine(Word pad, const Registers& registers, const void* vector_image)
      : pad_(pad), registers_(registers), vector_image_(static_cast<const char*>(vector_image)) {}

  Answer run(std::size_t at) {
    std::array<Word, deepest_stack> stack;
    std::size_t depth = 0;
    for (; at < abi::max_steps; ++at) {
      const auto [operation, operand] = sonde_cpu_debug.steps[at];
      const std::size_t taken = operation == Operation::end || operation >= Operation::load
                                    ? (operation >= Operation::add ? 2 : 1)
                                    : 0;
      if (depth < taken || depth == stack.size()) break;
      depth -= taken;
      if (operation == Operation::end) return stack[depth];
      if (operation == Operation::skip_if_zero || operation == Operation::skip_unless_zero) {
        if ((stack[depth] == 0) != (operation == Operation::skip_if_zero)) continue;
        at += operand;
        ++depth;
        continue;
      }
      Answer result;
      if (taken == 0) result = fetch(operation, operand);
      if (taken == 1) result = convert(operation, operand, stack[depth]);
      if (taken == 2) result = combine(operation, stack[depth], stack[depth + 1]);
      if (!result) break;
      stack[depth++] = *result;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] Word stack_pointer() const { return reinterpret_cast<Word>(&registers_ + 1); }

  [[nodiscard]] Answer fetch(Operation operation, Word operand) const {
    Word word = operand;
    if (operation == Operation::general_register) {
      // Registers lists them in DWARF's order, without rsp.
      if (operand == dwarf_rsp) return stack_pointer();
      std::memcpy(&word,
                  reinterpret_cast<const char*>(&registers_) +
                      sizeof word * (operand % 16 + (operand < dwarf_rsp ? 1 : 0)),
                  sizeof word);
    } else if (operation == Operation::vector_register) {
      std::memcpy(&word, vector_image_ + first_xmm_offset + 16 * (operand % 16), sizeof word);
    } else if (operation == Operation::coordinate) {
      const uint3 source =
          std::array<uint3, 4>{threadIdx, blockIdx, blockDim, gridDim}[operand / 3 % 4];
      word = std::array{source.x, source.y, source.z}[operand % 3];
    } else if (operation == Operation::thread_local_address) {
      const Word base = thread_local_data();
      return base != 0 ? Answer(base + operand) : std::nullopt;
    }
    return word;
  }

  [[nodiscard]] Word thread_local_data() const {
    struct Search {
      Word code, data;
    } search = {pad_, 0};
    const auto visit = [](dl_phdr_info* module, std::size_t, void* argument) {
      auto& wanted = *static_cast<Search*>(argument);
      for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
        if (segment.p_type != PT_LOAD ||
            wanted.code - (module->dlpi_addr + segment.p_vaddr) >= segment.p_memsz)
          continue;
        wanted.data = reinterpret_cast<Word>(module->dlpi_tls_data);
        return 1;
      }
      return 0;
    };
    dl_iterate_phdr(visit, &search);
    return search.data;
  }

  // A wild pointer in a condition must not crash the program, so the kernel does the reading.
  [[nodiscard]] Answer load(Word address, Word size) const {
    Word word = 0;
    const iovec to = {&word, std::min<Word>(size, sizeof word)};
    const iovec from = {reinterpret_cast<void*>(address), to.iov_len};
    if (address >= stack_pointer() && address < sonde_cpu_running->stack_end() - sizeof word) {
      std::memcpy(&word, from.iov_base, from.iov_len);
      return word;
    }
    const int programs_error = errno;
    const ssize_t count =
        process_vm_readv(static_cast<pid_t>(sonde_cpu_running->host_thread()), &to, 1, &from, 1, 0);
    errno = programs_error;
    return count == static_cast<ssize_t>(to.iov_len) ? Answer(word) : std::nullopt;
  }

  [[nodiscard]] Answer convert(Operation operation, Word size, Word word) const {
    const Word spare = (64 - 8 * size) % 64;
    switch (operation) {
      case Operation::load:
        return load(word, size);
      case Operation::extend_signed:
        return static_cast<std::int64_t>(word << spare) >> spare;
      case Operation::extend_unsigned:
        return word << spare >> spare;
      case Operation::widen_float:
        return bits(std::bit_cast<float>(static_cast<std::uint32_t>(word)));
      case Operation::round_to_float:
        return bits(static_cast<float>(std::bit_cast<double>(word)));
      case Operation::signed_to_real:
        return bits(static_cast<double>(static_cast<std::int64_t>(word)));
      case Operation::unsigned_to_real:
        return bits(static_cast<double>(word));
      default:
        return word == 0;
    }
  }

  static Answer combine(Operation operation, Word a, Word b) {
    const auto signed_a = static_cast<std::int64_t>(a);
    const auto signed_b = static_cast<std::int64_t>(b);
    const bool divides =
        operation >= Operation::divide_signed && operation <= Operation::remainder_unsigned;
    const bool shifts =
        operation >= Operation::shift_left && operation <= Operation::shift_right_unsigned;
    if ((divides && (b == 0 || (signed_a == INT64_MIN && signed_b == -1))) || (shifts && b >= 64))
      return std::nullopt;
    switch (operation) {
      case Operation::add:
        return a + b;
      case Operation::subtract:
        return a - b;
      case Operation::multiply:
        return a * b;
      case Operation::divide_signed:
        return signed_a / signed_b;
      case Operation::divide_unsigned:
        return a / b;
      case Operation::remainder_signed:
        return signed_a % signed_b;
      case Operation::remainder_unsigned:
        return a % b;
      case Operation::shift_left:
        return a << b;
      case Operation::shift_right_signed:
        return signed_a >> b;
      case Operation::shift_right_unsigned:
        return a >> b;
      case Operation::bit_and:
        return a & b;
      case Operation::bit_or:
        return a | b;
      case Operation::bit_xor:
        return a ^ b;
      case Operation::equal:
        return a == b;
      case Operation::less_signed:
        return signed_a < signed_b;
      case Operation::less_unsigned:
        return a < b;
      default:
        return combine_reals(operation, std::bit_cast<double>(a), std::bit_cast<double>(b));
    }
  }

  static Answer combine_reals(Operation operation, double a, double b) {
    switch (operation) {
      case Operation::add_real:
        return bits(a + b);
      case Operation::subtract_real:
        return bits(a - b);
      case Operation::multiply_real:
        return bits(a * b);
      case Operation::divide_real:
        return bits(a / b);
      case Operation::equal_real:
        return a == b;
      case Operation::less_real:
        return a < b;
      case Operation::less_or_equal_real:
        return a <= b;
      default:
        return std::nullopt;
    }
  }

  Word pad_;
  const Registers& registers_;
  const char* vector_image_;
};

}  // namespace

bool may_hold(const abi::Site& site, const Registers& registers, const void* vector_image) {
  return site.condition == 0 ||
         Machine(site.pad, registers, vector_image).run(site.condition - 1) != Answer(0);
}

}  // namespace sonde_cpu
