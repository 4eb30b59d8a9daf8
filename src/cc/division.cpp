#include "cc/division.h"

#include <fmt/format.h>

#include <set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {
namespace {

// Sets the zero flag in host code, and keeps every register.
constexpr std::string_view host_test =
    "\t.text\n.Lsonde_is_host:\n\t.cfi_startproc\n\tpushq %rax\n\t.cfi_adjust_cfa_offset 8\n"
    "\tmovq sonde_cpu_running@gottpoff(%rip), %rax\n\tcmpq $0, %fs:(%rax)\n"
    "\tpopq %rax\n\t.cfi_adjust_cfa_offset -8\n\tret\n\t.cfi_endproc\n";

class DivisionGuard {
 public:
  DivisionGuard(std::string_view assembly, bool has_checks)
      : assembly_(assembly), has_checks_(has_checks) {}

  std::string run() && {
    out_.reserve(assembly_.size());
    bool in_inline_assembly = false;
    const std::vector<std::string_view> lines = split(assembly_, '\n');
    for (const std::string_view line : lines) {
      if (line.starts_with(".Lsonde_file_")) named_files_.insert(line.substr(0, line.find(':')));
    }
    for (const std::string_view line : lines) {
      if (line == "#APP" || line == "#NO_APP") in_inline_assembly = line == "#APP";
      if (line.starts_with("\t.loc ")) row_ = line;
      if (!in_inline_assembly && is_division(line)) {
        guard_instruction(Instruction(line));
      } else if (starts_with_one_of(
                     line, {"\tcall\t__divti3", "\tcall\t__udivti3", "\tcall\t__modti3",
                            "\tcall\t__umodti3", "\tcall\t__divmodti4", "\tcall\t__udivmodti4"})) {
        guard_call(line);
      } else {
        out_.append(line) += '\n';
      }
    }
    if (count_ != 0) out_ += host_test;
    return std::move(out_);
  }

 private:
  static bool is_division(std::string_view line) {
    if (!starts_with_one_of(line, {"\tdiv", "\tidiv"})) return false;
    const Instruction instruction(line);
    return instruction.operands().size() == 1 &&
           contains("bwlq", instruction.mnemonic().substr(line[1] == 'i' ? 4 : 3));
  }

  void guard_instruction(const Instruction& division) {
    const int label = ++count_;
    const char width = division.mnemonic().back();
    const bool is_signed = division.mnemonic().starts_with('i');
    std::string divisor(division.operands()[0]);
    // A check stands for one access. Checked code leaves r11 free.
    if (has_checks_ && !division.memory_operand().empty()) {
      const std::string copy =
          width == 'q' ? "%r11" : fmt::format("%r11{}", width == 'l' ? 'd' : width);
      out_ += fmt::format("\tmov{} {}, {}\n", width, std::exchange(divisor, copy), copy);
    }
    out_ += fmt::format(
        "\tcmp{1} $0, {2}\n\t{3} .Lsonde_divide_{0}\n\tcall .Lsonde_is_host\n"
        "\tje .Lsonde_divide_{0}\n",
        label, width, divisor, is_signed ? "jg" : "jne");
    // A division of bytes leaves its remainder in ah, and doesn't touch rdx.
    const std::string_view quotient = width == 'q' ? "%rax" : "%eax";
    if (is_signed) {
      out_ += fmt::format(
          "\tcmp{1} $-1, {2}\n\tjl .Lsonde_divide_{0}\n\tjg .Lsonde_by_zero_{0}\n\tneg {3}\n"
          "\t{4}\n\tjmp .Lsonde_divided_{0}\n.Lsonde_by_zero_{0}:\n",
          label, width, divisor, quotient, width == 'b' ? "movb $0, %ah" : "movl $0, %edx");
    }
    out_ += fmt::format("{}\tmov $-1, {}\n", report(label), quotient);
    if (width != 'b') out_ += fmt::format("\tmov $-1, {}\n", width == 'q' ? "%rdx" : "%edx");
    finish(label, fmt::format("\t{} {}", division.mnemonic(), divisor));
  }

  // libgcc takes a divisor of 128 bits in rcx and rdx, and wraps by itself.
  void guard_call(std::string_view call) {
    const int label = ++count_;
    out_ += fmt::format(
        "\tmovq %rdx, %rax\n\torq %rcx, %rax\n\tjne .Lsonde_divide_{0}\n\tcall .Lsonde_is_host\n"
        "\tje .Lsonde_divide_{0}\n{1}\tmovq $-1, %rax\n\tmovq $-1, %rdx\n",
        label, report(label));
    if (contains(call, "divmod")) out_ += "\tmovq %rax, (%r8)\n\tmovq %rax, 8(%r8)\n";
    finish(label, call);
  }

  void finish(int label, std::string_view division) {
    out_ +=
        fmt::format("\tjmp .Lsonde_divided_{0}\n.Lsonde_divide_{0}:\n{1}\n.Lsonde_divided_{0}:\n",
                    label, division);
  }

  // The hook finds a `module_abi::Division` in r11. The annotator has named the user's files.
  [[nodiscard]] std::string report(int label) const {
    const std::vector<std::string_view> words = split(row_, ' ');
    if (!has_checks_ || words.size() < 3) return "";
    const std::string file = fmt::format(".Lsonde_file_{}", words[1]);
    if (!named_files_.contains(file)) return "";
    return fmt::format(
        "\t.pushsection .rodata\n\t.p2align 2\n.Lsonde_division_{0}:\n\t.long {1} - ., {2}\n"
        "\t.popsection\n\tleaq .Lsonde_division_{0}(%rip), %r11\n"
        "\tcall *sonde_cpu_division_hook@GOTPCREL(%rip)\n",
        label, file, words[2]);
  }

  std::string_view assembly_;
  bool has_checks_;
  std::set<std::string_view> named_files_;  // the labels of their names
  std::string out_;
  std::string_view row_;  // the last .loc directive
  int count_ = 0;
};

}  // namespace

std::string guard_divisions(std::string_view assembly, bool has_checks) {
  return DivisionGuard(assembly, has_checks).run();
}

}  // namespace sonde::cc
