#include "cc/arithmetic.h"

#include <fmt/format.h>

#include <set>
#include <vector>

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {
namespace {

// Converts the bits that `target` holds, and lets the runtime correct the result. It keeps the
// flags and every other register.
std::string conversion_stub(std::string_view label, std::string_view mnemonic,
                            std::string_view target) {
  const std::string whole = whole_register(target);
  const bool is_64_bits = whole == target;
  const std::string_view push = "\n\t.cfi_adjust_cfa_offset 8\n";
  const std::string_view pop = "\n\t.cfi_adjust_cfa_offset -8\n";
  const bool is_unsigned = contains(mnemonic, "usi");
  return fmt::format(
      "\t.text\n{0}:\n\t.cfi_startproc\n\tpushq {1}{2}\tpushq %rax{2}\tpushq %rdi{2}"
      "\tpushq %rsi{2}\tpushq %rdx{2}\tlahf\n\tseto %al\n\tmovq 32(%rsp), %rdi\n"
      "\t{4}{5} 32(%rsp), {6}\n\tmovq %rsi, 32(%rsp)\n\tleaq 32(%rsp), %rsi\n\tmovl ${7}, %edx\n"
      "\tcall *sonde_cpu_saturate@GOTPCREL(%rip)\n\taddb $127, %al\n\tsahf\n"
      "\tpopq %rdx{3}\tpopq %rsi{3}\tpopq %rdi{3}\tpopq %rax{3}\tpopq {1}{3}\tret\n"
      "\t.cfi_endproc\n",
      label, whole, push, pop, is_unsigned ? "v" : "", mnemonic, is_64_bits ? "%rsi" : "%esi",
      (is_64_bits || is_unsigned ? 1 : 0) + (contains(mnemonic, "sd2") ? 2 : 0));
}

}  // namespace

std::string saturate_conversions(std::string_view assembly) {
  constexpr std::string_view handler = "__ubsan_handle_float_cast_overflow";
  if (!contains(assembly, handler)) return std::string(assembly);
  std::string out;
  out.reserve(assembly.size());
  std::string stubs;
  std::set<std::string> labels;
  for (const std::string_view text : split(assembly, '\n')) {
    const bool matters =
        Instruction::is_one(text) && (contains(text, "cvtts") || contains(text, handler));
    const Instruction line(matters ? text : "");
    if (line.mnemonic() == "call") {
      out += "\tcall sonde_cpu_conversion_overflows@PLT\n";
    } else if (line.mnemonic().starts_with("cvtts") && line.operands().size() == 2) {
      const std::string_view mnemonic = line.mnemonic().substr(0, line.mnemonic().rfind("si") + 2);
      const std::string_view source = line.operands()[0];
      const std::string whole = whole_register(line.operands()[1]);
      const std::string label =
          fmt::format(".Lsonde_{}_{}", mnemonic, line.operands()[1].substr(1));
      if (labels.insert(label).second)
        stubs += conversion_stub(label, mnemonic, line.operands()[1]);
      if (mnemonic.starts_with("cvttsd")) {
        out += fmt::format("\tmovq {}, {}\n", source, whole);
      } else {
        const bool is_numbered = whole.find_first_of("0123456789") != std::string::npos;
        out += fmt::format("\t{} {}, {}\n", source.starts_with("%xmm") ? "movd" : "movl", source,
                           is_numbered ? whole + 'd' : "%e" + whole.substr(2));
      }
      out += fmt::format("\tcall {}\n", label);
    } else {
      out.append(text) += '\n';
    }
  }
  return out + stubs;
}

// The sanitizer describes a type by its kind, 0 for an integer, and a number that is odd if it is
// signed.
bool converts_to_unsigned(std::string_view assembly) {
  constexpr std::string_view integer = ":\n\t.value\t0\n\t.value\t";
  for (std::size_t at = 0; (at = assembly.find("\n.Lubsan_type", at + 1)) != std::string::npos;) {
    const std::string_view data = assembly.substr(assembly.find(':', at));
    if (data.starts_with(integer) && data.at(data.find('\n', integer.size()) - 1) % 2 == 0)
      return true;
  }
  return false;
}

std::string use_fast_powers(std::string assembly) {
  for (std::size_t at = 0; (at = assembly.find("\tpowf@PLT", at)) != std::string::npos;)
    assembly.insert(++at, "sonde_cpu_fast_");
  return assembly;
}

Arguments unsigned_conversion_flags() {
  return {"-fno-tree-loop-im", "-fno-move-loop-invariants",
          "-fno-tree-pre",     "-fno-code-hoisting",
          "-fno-tree-sink",    "-fno-gcse"};
}

}  // namespace sonde::cc
