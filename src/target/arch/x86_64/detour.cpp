// Writes a detour's stub. The top of a condition's stack is in rax, and the rest is in the frame.
#include "target/arch/detour.h"

#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <span>

#include "target/arch/arch.h"

namespace sonde::arch {
namespace {

using namespace std::string_view_literals;
using sonde_cpu::abi::Operation;
using sonde_cpu::abi::Step;

// The stub's frame. The first three registers are always saved; the rest are a system call's.
namespace stub_frame {
constexpr std::array saved = {x86_64::rax, x86_64::rcx, x86_64::rdx, x86_64::rsi, x86_64::rdi,
                              x86_64::r8,  x86_64::r9,  x86_64::r10, x86_64::r11};
constexpr std::size_t always_saved = 3;
constexpr int flags = 72;
constexpr int mxcsr = 76;
constexpr int operands = 80;
constexpr int most_operands = 16;
constexpr int vectors = 208;  // xmm0 and xmm1
constexpr int local_iovec = 240;
constexpr int remote_iovec = 256;
constexpr int word = 272;
constexpr int continuation = 280;
constexpr int size = 288 + static_cast<int>(red_zone);
}  // namespace stub_frame

constexpr std::array<unsigned, 16> encodings = {0, 2, 1,  3,  6,  7,  5,  4,
                                                8, 9, 10, 11, 12, 13, 14, 15};
constexpr std::string_view test_rax = "\x48\x85\xc0";
constexpr std::string_view rax_to_xmm0 = "\x66\x48\x0f\x6e\xc0";
constexpr std::string_view xmm0_to_rax = "\x66\x48\x0f\x7e\xc0";
constexpr std::string_view jump_if_zero = "\x0f\x84";
constexpr std::string_view jump_unless_zero = "\x0f\x85";

// On rax and rcx, or on xmm0 and xmm1. A comparison leaves its result in al, or a mask in xmm0.
std::string_view instructions_for(Operation operation) {
  static const std::map<Operation, std::string_view> table = {
      {Operation::add, "\x48\x01\xc8"},
      {Operation::subtract, "\x48\x29\xc8"},
      {Operation::multiply, "\x48\x0f\xaf\xc1"},
      {Operation::divide_signed, "\x48\x99\x48\xf7\xf9"},
      {Operation::divide_unsigned, "\x31\xd2\x48\xf7\xf1"},
      {Operation::remainder_signed, "\x48\x99\x48\xf7\xf9\x48\x89\xd0"},
      {Operation::remainder_unsigned, "\x31\xd2\x48\xf7\xf1\x48\x89\xd0"},
      {Operation::shift_left, "\x48\xd3\xe0"},
      {Operation::shift_right_signed, "\x48\xd3\xf8"},
      {Operation::shift_right_unsigned, "\x48\xd3\xe8"},
      {Operation::bit_and, "\x48\x21\xc8"},
      {Operation::bit_or, "\x48\x09\xc8"},
      {Operation::bit_xor, "\x48\x31\xc8"},
      {Operation::equal, "\x48\x39\xc8\x0f\x94\xc0"},
      {Operation::less_signed, "\x48\x39\xc8\x0f\x9c\xc0"},
      {Operation::less_unsigned, "\x48\x39\xc8\x0f\x92\xc0"},
      {Operation::add_real, "\xf2\x0f\x58\xc1"},
      {Operation::subtract_real, "\xf2\x0f\x5c\xc1"},
      {Operation::multiply_real, "\xf2\x0f\x59\xc1"},
      {Operation::divide_real, "\xf2\x0f\x5e\xc1"},
      {Operation::equal_real, "\xf2\x0f\xc2\xc1\x00"sv},
      {Operation::less_real, "\xf2\x0f\xc2\xc1\x01"},
      {Operation::less_or_equal_real, "\xf2\x0f\xc2\xc1\x02"},
  };
  return table.at(operation);
}

bool uses_reals(const Step& step) {
  return (step.operation >= Operation::widen_float &&
          step.operation <= Operation::unsigned_to_real) ||
         step.operation >= Operation::add_real;
}

// Steps that read the thread's own frame, which can't fault.
struct FrameRead {
  std::size_t step_count;
  std::size_t base;
  std::int32_t offset;
};

std::optional<FrameRead> frame_read(std::span<const Step> steps, bool has_frame_pointer) {
  const std::uint64_t base = steps[0].operand;
  if (steps[0].operation != Operation::general_register ||
      !(base == sp_register || (base == frame_register && has_frame_pointer)))
    return std::nullopt;
  std::uint64_t offset = 0;
  std::size_t at = 1;
  for (; at + 1 < steps.size() && steps[at].operation == Operation::constant &&
         steps[at + 1].operation == Operation::add;
       at += 2)
    offset += steps[at].operand;
  // A large frame's far end may be a page that the function has yet to touch.
  constexpr std::uint64_t reach = 1U << 16U;
  if (at == steps.size() || steps[at].operation != Operation::load || offset + reach > 2 * reach)
    return std::nullopt;
  return FrameRead{at + 1, base, static_cast<std::int32_t>(offset)};
}

class StubWriter {
 public:
  StubWriter(const Displaced& displaced, const std::vector<ConditionSteps>& conditions,
             Address bell, Address start)
      : displaced_(displaced),
        conditions_(conditions),
        bell_(bell),
        stub_{.site = displaced.code.address, .start = start},
        has_reader_(reads_by_system_call(displaced, conditions)) {
    for (const ConditionSteps& each : conditions)
      has_reals_ = has_reals_ || std::ranges::any_of(each, uses_reals);
    stub_.displaced_size = static_cast<std::uint16_t>(displaced.code.bytes.size());
    stub_.saved_count = has_reader_ ? stub_frame::saved.size() : stub_frame::always_saved;
  }

  std::optional<Detour> run() && {
    save();
    for (const ConditionSteps& probe : displaced_.probes) {
      if (!compute(probe)) return std::nullopt;
    }
    for (const ConditionSteps& condition : conditions_) {
      if (!compute(condition)) return std::nullopt;
      code_ += test_rax;
      jump(jump_unless_zero, to_bell_);
    }
    jump("\xe9", to_restore_);
    if (has_reader_) write_reader();
    land(to_bell_);
    jump_to("\xe8", bell_);
    stub_.rung = here();
    land(to_restore_);
    restore();
    copy_displaced();
    return Detour{stub_, std::move(code_), {}};
  }

 private:
  using Jumps = std::vector<std::size_t>;  // where their displacements are

  [[nodiscard]] std::uint16_t here() const { return static_cast<std::uint16_t>(code_.size()); }

  template <class Number>
  void put(Number number) {
    code_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  void overwrite(std::size_t at, std::uint64_t value) {
    const auto field = static_cast<std::uint32_t>(value);
    std::memcpy(&code_[at], &field, sizeof field);
  }

  void jump(std::string_view opcode, Jumps& jumps) {
    code_ += opcode;
    jumps.push_back(code_.size());
    put<std::int32_t>(0);
  }

  void land(const Jumps& jumps) {
    for (const std::size_t at : jumps) overwrite(at, code_.size() - at - sizeof(std::int32_t));
  }

  void jump_to(std::string_view opcode, Address target) {
    code_ += opcode;
    put(static_cast<std::uint32_t>(target - (stub_.start + code_.size() + sizeof(std::int32_t))));
  }

  // `field` is the instruction's other operand, or the rest of its opcode.
  void access(std::string_view opcode, unsigned field, std::int32_t offset,
              std::size_t base = sp_register) {
    const bool is_short = offset == static_cast<std::int8_t>(offset);
    code_ += opcode;
    put<std::uint8_t>((is_short ? 0x40U : 0x80U) | (field & 7U) << 3U | encodings.at(base));
    if (base == sp_register) code_ += '\x24';
    is_short ? put(static_cast<std::int8_t>(offset)) : put(offset);
  }

  void access_word(char opcode, std::size_t which, std::int32_t offset) {
    const unsigned encoding = encodings.at(which);
    access(std::string{encoding < 8 ? '\x48' : '\x4c', opcode}, encoding, offset);
  }
  void store(std::size_t which, std::int32_t offset) { access_word('\x89', which, offset); }
  void load(std::size_t which, std::int32_t offset) { access_word('\x8b', which, offset); }
  void point(std::size_t which, std::int32_t offset) { access_word('\x8d', which, offset); }

  // LAHF and SETO stand in for PUSHF, which would also save the trap flag of a single step.
  void save() {
    point(sp_register, -stub_frame::size);
    for (int i = 0; i < stub_.saved_count; ++i) store(stub_frame::saved.at(i), 8 * i);
    stub_.saved = here();
    code_ += "\x9f\x0f\x90\xc0";
    access("\x89", 0, stub_frame::flags);
    if (has_reals_) {
      for (const int i : {0, 1}) access("\x0f\x11", i, stub_frame::vectors + 16 * i);
      access("\x0f\xae", 3, stub_frame::mxcsr);
    }
    stub_.body = here();
    if (!has_reals_) return;
    constexpr std::uint32_t default_mxcsr = 0x1f80;  // no exception traps
    access("\xc7", 0, stub_frame::operands);
    put(default_mxcsr);
    access("\x0f\xae", 2, stub_frame::operands);
  }

  void restore() {
    stub_.restore = here();
    if (has_reals_) {
      for (const int i : {0, 1}) access("\x0f\x10", i, stub_frame::vectors + 16 * i);
      access("\x0f\xae", 2, stub_frame::mxcsr);
    }
    access("\x8b", 0, stub_frame::flags);
    code_ += "\x04\x7f\x9e";  // add al, 127; sahf
    for (int i = 0; i < stub_.saved_count; ++i) load(stub_frame::saved.at(i), 8 * i);
    point(sp_register, stub_frame::size);
  }

  void copy_displaced() {
    stub_.copy = here();
    code_.append(displaced_.code.bytes, 0, displaced_.straight_size);
    for (const std::size_t field : displaced_.relative_fields) {
      std::uint32_t displacement = 0;
      std::memcpy(&displacement, &code_[stub_.copy + field], sizeof displacement);
      overwrite(stub_.copy + field, displacement + stub_.site - (stub_.start + stub_.copy));
    }
    if (!displaced_.branch_opcode.empty())
      jump_to(displaced_.branch_opcode, displaced_.branch_target);
    stub_.back = here();
    jump_to("\xe9", stub_.site + stub_.displaced_size);
  }

  // Reads rcx bytes at rax, and goes on at rdx. A wild pointer in a condition must not crash the
  // program, so the kernel does the reading.
  void write_reader() {
    using namespace x86_64;
    land(to_reader_);
    store(rdx, stub_frame::continuation);
    store(rax, stub_frame::remote_iovec);
    store(rcx, stub_frame::remote_iovec + 8);
    store(rcx, stub_frame::local_iovec + 8);
    point(rax, stub_frame::word);
    store(rax, stub_frame::local_iovec);
    code_ += "\x45\x31\xc9\x4c\x89\x08\xb8";  // xor r9d, r9d; mov [rax], r9; mov eax,
    put<std::uint32_t>(SYS_gettid);
    code_ += "\x0f\x05\x89\xc7";  // syscall; mov edi, eax
    point(rsi, stub_frame::local_iovec);
    point(r10, stub_frame::remote_iovec);
    code_ += "\x41\x8d\x51\x01\x41\x89\xd0\xb8";  // lea edx, [r9 + 1]; mov r8d, edx; mov eax,
    put<std::uint32_t>(SYS_process_vm_readv);
    code_ += "\x0f\x05";
    access_word('\x3b', rax, stub_frame::local_iovec + 8);
    jump(jump_unless_zero, to_bell_);
    load(rax, stub_frame::word);
    access("\xff", 4, stub_frame::continuation);
  }

  static std::int32_t operand_slot(int index) { return stub_frame::operands + 8 * index; }

  void make_room() {
    if (depth_ > 0) store(x86_64::rax, operand_slot(depth_ - 1));
    ++depth_;
  }

  bool compute(std::span<const Step> steps) {
    depth_ = 0;
    std::map<std::size_t, Jumps> skips;
    for (std::size_t at = 0; at < steps.size(); land(skips[at])) {
      if (depth_ >= stub_frame::most_operands) return false;
      if (const auto read = frame_read(steps.subspan(at), displaced_.has_frame_pointer)) {
        at += read->step_count;
        if (!push_from_frame(*read, steps[at - 1].operand)) return false;
        continue;
      }
      const auto [operation, operand] = steps[at++];
      if (operation == Operation::skip_if_zero || operation == Operation::skip_unless_zero) {
        code_ += test_rax;
        jump(operation == Operation::skip_if_zero ? jump_if_zero : jump_unless_zero,
             skips[at + operand]);
        if (--depth_ > 0) load(x86_64::rax, operand_slot(depth_ - 1));
      } else if (operation >= Operation::add) {
        combine(operation);
      } else if (!(operation >= Operation::load ? convert(operation, operand)
                                                : push(operation, operand))) {
        return false;
      }
    }
    return depth_ == 1;
  }

  bool push_from_frame(const FrameRead& read, std::uint64_t size) {
    make_room();
    const std::string_view opcode = by_size(size, {"\x0f\xb6", "\x0f\xb7", "\x8b", "\x48\x8b"});
    access(opcode, 0, read.offset + (read.base == sp_register ? stub_frame::size : 0), read.base);
    return !opcode.empty();
  }

  static std::string_view by_size(std::uint64_t size, std::array<std::string_view, 4> choices) {
    return std::has_single_bit(size) && size <= 8 ? choices.at(std::countr_zero(size)) : "";
  }

  bool push(Operation operation, std::uint64_t operand) {
    make_room();
    if (operation == Operation::constant) {
      const bool is_short = operand <= UINT32_MAX;
      code_ += is_short ? "\xb8" : "\x48\xb8";
      is_short ? put(static_cast<std::uint32_t>(operand)) : put(operand);
      return true;
    }
    if (operand >= encodings.size()) return false;
    if (operation == Operation::vector_register) {
      if (operand < 2 && has_reals_) {
        load(x86_64::rax, stub_frame::vectors + 16 * static_cast<int>(operand));
      } else {
        code_ += operand < 8 ? "\x66\x48\x0f\x7e" : "\x66\x4c\x0f\x7e";
        put<std::uint8_t>(0xc0U | (operand & 7U) << 3U);
      }
      return true;
    }
    const std::span saved = std::span(stub_frame::saved).first(stub_.saved_count);
    if (const auto slot = std::ranges::find(saved, operand); slot != saved.end()) {
      load(x86_64::rax, 8 * static_cast<int>(slot - saved.begin()));
    } else if (operand == sp_register) {
      point(x86_64::rax, stub_frame::size);
    } else {
      code_ += encodings.at(operand) < 8 ? "\x48\x89" : "\x4c\x89";
      put<std::uint8_t>(0xc0U | (encodings.at(operand) & 7U) << 3U);
    }
    return operation == Operation::general_register;
  }

  bool convert(Operation operation, std::uint64_t size) {
    constexpr std::string_view widen = "\xf3\x0f\x5a\xc0";
    switch (operation) {
      case Operation::load:
        code_ += '\xb9';
        put(static_cast<std::uint32_t>(size));
        code_ += "\x48\x8d\x15\x05\x00\x00\x00"sv;  // lea rdx, [past the jump]
        jump("\xe9", to_reader_);
        return size <= 8;
      case Operation::extend_signed:
        code_ += by_size(size, {"\x48\x0f\xbe\xc0", "\x48\x0f\xbf\xc0", "\x48\x98", ""});
        return std::has_single_bit(size);
      case Operation::extend_unsigned:
        code_ += by_size(size, {"\x0f\xb6\xc0", "\x0f\xb7\xc0", "\x89\xc0", ""});
        return std::has_single_bit(size);
      case Operation::widen_float:
        code_.append(rax_to_xmm0).append(widen).append(xmm0_to_rax);
        return true;
      case Operation::round_to_float:
        code_.append(rax_to_xmm0).append("\xf2\x0f\x5a\xc0").append(widen).append(xmm0_to_rax);
        return true;
      case Operation::unsigned_to_real:
        code_ += test_rax;
        jump("\x0f\x88", to_bell_);  // if it doesn't fit a signed number
        [[fallthrough]];
      case Operation::signed_to_real:
        code_.append("\xf2\x48\x0f\x2a\xc0").append(xmm0_to_rax);
        return true;
      default:
        code_.append(test_rax).append("\x0f\x94\xc0\x0f\xb6\xc0");
        return operation == Operation::is_zero;
    }
  }

  void combine(Operation operation) {
    const auto is_among = [&](Operation first, Operation last) {
      return operation >= first && operation <= last;
    };
    code_ += "\x48\x89\xc1";  // mov rcx, rax
    load(x86_64::rax, operand_slot(--depth_ - 1));
    if (is_among(Operation::divide_signed, Operation::remainder_unsigned)) {
      code_ += "\x48\x8d\x51\x01\x48\x83\xfa\x01";  // lea rdx, [rcx + 1]; cmp rdx, 1
      jump("\x0f\x86", to_bell_);                   // if the divisor is 0 or -1
    } else if (is_among(Operation::shift_left, Operation::shift_right_unsigned)) {
      code_ += "\x48\x83\xf9\x40";  // cmp rcx, 64
      jump("\x0f\x83", to_bell_);
    } else if (operation >= Operation::add_real) {
      code_.append(rax_to_xmm0).append("\x66\x48\x0f\x6e\xc9");  // and rcx to xmm1
    }
    code_ += instructions_for(operation);
    if (operation >= Operation::add_real) code_ += xmm0_to_rax;
    if (is_among(Operation::equal, Operation::less_unsigned) || operation >= Operation::equal_real)
      code_ += "\x83\xe0\x01";  // and eax, 1
  }

  const Displaced& displaced_;
  const std::vector<ConditionSteps>& conditions_;
  Address bell_;
  Stub stub_;
  bool has_reader_;
  bool has_reals_ = false;
  std::string code_;
  int depth_ = 0;
  Jumps to_bell_;
  Jumps to_restore_;
  Jumps to_reader_;
};

}  // namespace

bool reads_by_system_call(const Displaced& displaced,
                          const std::vector<ConditionSteps>& conditions) {
  const auto reads = [&](std::span<const Step> steps) {
    for (std::size_t at = 0; at < steps.size();) {
      if (steps[at].operation == Operation::load) return true;
      const auto read = frame_read(steps.subspan(at), displaced.has_frame_pointer);
      at += read ? read->step_count : 1;
    }
    return false;
  };
  return !displaced.probes.empty() || std::ranges::any_of(conditions, reads);
}

std::optional<Detour> make_detour(const Displaced& displaced,
                                  const std::vector<ConditionSteps>& conditions, Address bell,
                                  Address end) {
  constexpr std::size_t longest_stub = 4096;
  const std::optional<Detour> trial = StubWriter(displaced, conditions, bell, end).run();
  if (!trial || trial->code.size() > longest_stub) return std::nullopt;
  // Whoever repairs the program after a debugger's death would take a byte of the jump that looks
  // like a trap for one. Moving the stub by a byte nearly always avoids that.
  for (const std::size_t gap : {0, 1}) {
    const Address start = end - sizeof(Stub) - gap - trial->code.size();
    std::optional<Detour> detour = StubWriter(displaced, conditions, bell, start).run();
    if (!detour) break;
    detour->code.append(gap, '\0').append(reinterpret_cast<const char*>(&detour->stub),
                                          sizeof(Stub));
    detour->jump = call_instruction(displaced.code.address, start);
    detour->jump.front() = '\xe9';
    if (detour->jump.find(static_cast<char>(trap_instruction)) == std::string::npos) return detour;
  }
  return std::nullopt;
}

std::optional<Stub> stub_ending_at(const Memory& memory, Address end) {
  const std::optional<Stub> stub = memory.try_read<Stub>(end - sizeof(Stub));
  const bool is_whole = stub && stub->ending == Stub::signature && stub->start < end &&
                        stub->saved_count <= stub_frame::saved.size();
  return is_whole ? stub : std::nullopt;
}

std::optional<Registers> registers_outside_stub(const Memory& memory, Address end,
                                                const Registers& registers) {
  const Address pc = registers.pc();
  std::optional<Stub> stub = stub_ending_at(memory, end);
  while (stub && pc < stub->start) stub = stub_ending_at(memory, stub->start);
  if (!stub || !stub->contains(pc)) return std::nullopt;
  Registers outside = registers;
  outside.interrupted = true;
  outside.set(pc_register, stub->in_program(pc));
  if (pc == stub->start || pc >= stub->start + stub->copy) return outside;
  outside.set(sp_register, registers.sp() + stub_frame::size);
  for (std::size_t i = 0; i < stub->saved_count && pc >= stub->start + stub->saved; ++i) {
    const Address slot = registers.sp() + 8 * i;
    outside.set(stub_frame::saved.at(i), memory.try_read<std::uint64_t>(slot).value_or(0), slot);
  }
  return outside;
}

}  // namespace sonde::arch
