// The tables that `sonde cc -G` leaves in a module, for the runtime to check its kernels by. Built
// programs depend on this layout: a new one needs a new name for `sonde_cpu_add_module`.
//
// Before each access that may reach device or shared memory, the compiled code puts the address in
// r11 and runs a 9-byte no-op. To check, the runtime overwrites the first five bytes with a call.
// The other four are a no-op too, and the last two of them say what the access is.
#pragma once

#include <cstdint>

namespace sonde_cpu::module_abi {

inline constexpr int check_size = 9;
inline constexpr int check_tail_size = 4;

enum class Access : std::uint8_t {
  read,
  write,
  update,
  atomic,
  string_fill,  // rep stos: rcx elements at rdi
  string_copy,  // rep movs: from rsi too
  call_fill,    // memset: rdx bytes at rdi
  call_copy,    // memcpy: from rsi too
  after_write,  // the write before this has happened
};

// The last byte: log2 of the size in the low bits, then the Access, then whether it is volatile.
inline constexpr int access_shift = 3;
inline constexpr std::uint8_t size_mask = 0x07;
inline constexpr std::uint8_t access_mask = 0x0f;
inline constexpr std::uint8_t volatile_bit = 0x80;

// The byte before it names the no-op's register, which stands for log2 of the alignment that the
// access's type needs. Number 4 would lengthen the no-op, so 5 stands for 16 bytes.
inline constexpr std::uint8_t alignment_base = 0x40;
inline constexpr int widest_log_alignment = 4;
constexpr std::uint8_t encode_alignment(int log) {
  return alignment_base + (log < widest_log_alignment ? log : widest_log_alignment + 1);
}
constexpr int decode_alignment(std::uint8_t byte) {
  return byte - alignment_base < widest_log_alignment ? byte - alignment_base
                                                      : widest_log_alignment;
}

// A 7-byte no-op follows each call of `sonde_cpu_shared_hook`, and its last four bytes are the
// access's group. Reads with no write between them in the code are in one group.
inline constexpr std::uint32_t write_group = 1;
inline constexpr std::uint32_t first_read_group = 2;
inline std::uint32_t group_of_access(std::uint64_t return_address) {
  std::uint32_t group = 0;
  __builtin_memcpy(&group, reinterpret_cast<const void*>(return_address + 3), sizeof group);
  return group;
}

// An address, as its distance from this field.
struct Relative {
  std::int32_t distance;

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(this) + distance);
  }
};

// A check, or a call in the user's own code.
struct Point {
  Relative return_address;
  Relative file;
  std::uint32_t line : 31;  // 0 in a library's header
  std::uint32_t is_check : 1;
};

// A __shared__, __device__ or __constant__ variable, with `margin` unused bytes on either side.
struct Variable {
  Relative locate;  // char* (): its address on the calling host thread
  Relative name;
  std::uint32_t margin;
  std::uint32_t is_shared;
  std::uint64_t size;
};

struct Module {
  Relative points, points_end;
  Relative variables, variables_end;
  Relative check_stub;  // within reach of a 32-bit call
};

}  // namespace sonde_cpu::module_abi
