// The tables that `sonde cc -G` leaves in a module, for the runtime to check its kernels by. Built
// programs depend on this layout: a new one needs a new name for `sonde_cpu_add_module_2`.
//
// Before each access that may be wrong, the compiled code puts the address in r11 and runs a no-op
// with five prefixes. To check, the runtime overwrites the prefixes with a call. The no-op ends in
// a `Relative` that leads to the access's `Point`.
#pragma once

#include <cstdint>

namespace sonde_cpu::module_abi {

inline constexpr int call_size = 5;
inline constexpr int check_tail_size = 7;

enum class Access : std::uint8_t {
  read,
  write,
  update,
  atomic,
  string_fill,    // rep stos: rcx elements at rdi
  string_copy,    // rep movs: from rsi too
  call_fill,      // memset: rdx bytes at rdi
  call_copy,      // memcpy: from rsi too
  after_write,    // the write before this has happened
  enter_frame,    // the function's locals have just come into being
  new_frame,      // the stack has just grown by `traits` bytes
  call_allocate,  // malloc or new. This call and the next two go through r11
  call_release,   // free or delete
  call_print,     // printf and its kin
  call_tensor,    // data_ptr of the PyTorch tensor at rdi
  after_call,     // a call in the user's code has returned
  call,           // no check: only the line of a call in the user's code
};

// What the compiler knows of an access, as bits.
enum Trait : std::uint16_t {
  is_volatile = 1 << 0,
  is_atomic = 1 << 1,
  has_block_scope = 1 << 2,
  is_cas = 1 << 3,       // a compare-and-swap, or a plain read in a function that calls one
  needs_fence = 1 << 4,  // atomicCAS, which takes a lock only with a fence after it
  overwrites = 1 << 5,   // an exchange, which may be the first write
  is_real = 1 << 6,      // of a float or a double
  decides = 1 << 7,      // its statement branches on the value, or uses it in an address
  feeds_store = 1 << 8,  // its statement stores something computed from the value
  is_indexed = 1 << 9,   // through a computed pointer
};

// The thread-local `sonde_cpu_lockstep` starts with this. Compiled code calls a shared hook only
// for an address from `low` up to `high`, and not for a read of the free group.
struct LockstepFilter {
  std::uint64_t low, high;
  std::uint32_t free_group;  // that of the last access at which the running thread was held
};

// A 7-byte no-op follows each call of a shared hook, and its last four bytes are the access's
// group. Reads with no write between them in the code are in one group.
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

// The line of a division by zero, which `sonde_cpu_division_hook` finds in r11.
struct Division {
  Relative file;
  std::uint32_t line;
};

// A variable in a function's frame. A list of them ends with a size of 0.
struct Local {
  Relative name;
  std::int32_t offset;  // from rbp
  std::uint32_t size;
  std::uint16_t gap;  // for an array: the bytes after it that no pointer may lead to
  std::uint16_t starts_unwritten;
};

// A check, or a call in the user's own code.
struct Point {
  Relative return_address;
  Relative file;
  std::uint32_t line;  // 0 in a library's header
  Relative local;      // 0, or the Local that the access names; for `enter_frame`, all of them
  Access access;
  std::uint8_t size;
  std::uint8_t alignment_mask;  // the bits of the address that must be 0
  std::uint8_t reserved;
  std::uint32_t traits;

  [[nodiscard]] bool has(unsigned int any_of) const { return (traits & any_of) != 0; }
};

// A __shared__, __device__ or __constant__ variable, with `margin` unused bytes on either side.
struct Variable {
  Relative locate;  // char* (): its address on the calling host thread
  Relative name;
  std::uint32_t margin;
  std::uint32_t is_shared;
  std::uint64_t size;
};

// A line pad (debug_abi.h), other than a function's first.
struct Pad {
  Relative address;
  std::uint32_t line;  // the same for the pads of one line of the user's; else 0
};

struct Module {
  Relative points, points_end;
  Relative variables, variables_end;
  Relative pads, pads_end;
  Relative check_stub, after_write_stub, site_stub;  // within reach of a 32-bit call
};

}  // namespace sonde_cpu::module_abi
