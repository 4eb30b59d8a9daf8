#include "cc/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/text.h"

namespace sonde::cc {
namespace {

// A line of AT&T assembly. A label, a directive or a comment has no mnemonic.
struct AssemblyLine {
  explicit AssemblyLine(std::string_view line) {
    if (!line.starts_with('\t') || line.starts_with("\t.")) return;
    line = trim(line.substr(0, line.find('#')));
    mnemonic = line.substr(0, line.find_first_of(" \t"));
    line = trim(line.substr(mnemonic.size()));
    if (mnemonic.starts_with('v')) mnemonic.remove_prefix(1);
    // GCC puts a space after a comma between operands, and none inside an address.
    for (std::size_t comma = 0; (comma = line.find(", ")) != std::string_view::npos;) {
      operands.push_back(line.substr(0, comma));
      line.remove_prefix(comma + 2);
    }
    if (!line.empty()) operands.push_back(line);
  }

  std::string_view mnemonic;
  std::vector<std::string_view> operands;
};

// "%rax" for "%eax", and "%r8" for "%r8d".
std::string whole_register(std::string_view name) {
  if (name.starts_with("%e")) return fmt::format("%r{}", name.substr(2));
  const bool is_numbered = name.find_first_of("0123456789") != std::string_view::npos;
  return std::string(is_numbered && name.ends_with('d') ? name.substr(0, name.size() - 1) : name);
}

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

// The operands of the last few multiplications are kept in spare registers, so that the product
// itself stays for any other use.
constexpr int first_spare_register = 9;
constexpr int kept_products = 3;
constexpr int scratch_register = first_spare_register + 2 * kept_products;

class Fuser {
 public:
  std::string run(std::string_view assembly) && {
    const std::vector<std::string_view> lines = split(assembly, '\n');
    bool in_inline_assembly = false;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      const std::string_view line = lines[index];
      if (line == "#APP" || line == "#NO_APP") in_inline_assembly = line == "#APP";
      if (in_inline_assembly || is_branch_target(line)) {
        products_.clear();
      } else {
        read(index, line);
      }
    }
    std::string out;
    out.reserve(assembly.size());
    for (std::size_t index = 0; index < lines.size(); ++index) {
      const auto changed = changes_.find(index);
      out.append(changed != changes_.end() ? changed->second : lines[index]) += '\n';
    }
    return out;
  }

 private:
  struct Product {
    std::size_t index;
    std::string_view line;
    int spare;  // the first of its two registers
  };

  static bool is_branch_target(std::string_view line) {
    return line.ends_with(':') && !line.starts_with('#') &&
           (!line.starts_with(".L") || parse_integer(line.substr(2, line.size() - 3)));
  }

  void read(std::size_t index, std::string_view text) {
    const AssemblyLine line(text);
    if (line.mnemonic.empty() || line.operands.empty()) return;
    if (line.mnemonic.starts_with('j') || line.mnemonic == "call") return products_.clear();
    const std::string_view target = line.operands.back();
    std::optional<Product> result;
    if (line.mnemonic == "mulss" || line.mnemonic == "mulsd") {
      const int spare = first_spare_register + 2 * (multiplications_++ % kept_products);
      std::erase_if(products_, [&](const auto& held) { return held.second.spare == spare; });
      result = {index, text, spare};
    } else if (line.mnemonic == "movaps" || line.mnemonic == "movapd") {
      result = product_in(line.operands[0]);
    } else if (starts_with_one_of(line.mnemonic, {"addss", "addsd", "subss", "subsd"})) {
      fuse(index, text, line);
    }
    products_.erase(target);
    if (result && target.starts_with("%xmm")) products_.emplace(target, *result);
  }

  [[nodiscard]] std::optional<Product> product_in(std::string_view operand) const {
    const auto found = products_.find(operand);
    return found != products_.end() ? std::optional(found->second) : std::nullopt;
  }

  // The instruction computes `left + right` or `left - right`. Of two products, nvcc fuses the
  // first.
  void fuse(std::size_t index, std::string_view text, const AssemblyLine& line) {
    const std::string_view right = line.operands.at(0);
    const std::string_view left = line.operands.at(1);
    const std::optional<Product> on_left = product_in(left);
    const std::optional<Product> on_right = product_in(right);
    const bool is_left = on_left && (!on_right || on_left->index < on_right->index);
    const std::optional<Product> product = is_left ? on_left : on_right;
    if (!product || (on_left && on_right && on_left->index == on_right->index)) return;
    const std::string_view width = line.mnemonic.substr(3);
    const AssemblyLine multiplication(product->line);
    if (!multiplication.mnemonic.ends_with(width)) return;

    // Each memory operand is still read once.
    const std::string_view factor = multiplication.operands.at(0);
    const std::string spare = fmt::format("%xmm{}", product->spare);
    changes_[product->index] = fmt::format("\tmov{} {}, {}\n\tmovaps {}, %xmm{}\n{}", width, factor,
                                           spare, multiplication.operands.at(1), product->spare + 1,
                                           with_operand(product->line, factor, spare));
    const std::string_view addend = is_left ? right : left;
    const std::string sum = fmt::format("%xmm{}", scratch_register);
    const char* const negated = is_left ? "vfmsub" : "vfnmadd";
    // jrcxz leaves the flags alone.
    changes_[index] = fmt::format(
        "\tmov{4} {5}, {2}\n\tmovq %rcx, %r11\n\tmovq sonde_cpu_running@gottpoff(%rip), %rcx\n"
        "\tmovq %fs:(%rcx), %rcx\n\tjrcxz .Lsonde_host_{0}\n\tmovq %r11, %rcx\n"
        "\t{3}231{4} {1}, %xmm{6}, {2}\n\tmovaps {2}, {7}\n\tjmp .Lsonde_added_{0}\n"
        ".Lsonde_host_{0}:\n\tmovq %r11, %rcx\n{8}\n.Lsonde_added_{0}:",
        index, spare, sum, line.mnemonic.starts_with("add") ? "vfmadd" : negated, width, addend,
        product->spare + 1, line.operands.back(),
        is_left ? with_operand(text, right, sum) : std::string(text));
  }

  // The instruction with another first operand.
  static std::string with_operand(std::string_view text, std::string_view first,
                                  std::string_view other) {
    return std::string(text).replace(first.data() - text.data(), first.size(), other);
  }

  std::map<std::string_view, Product> products_;  // by the register that holds each
  std::map<std::size_t, std::string> changes_;    // by line
  int multiplications_ = 0;
};

}  // namespace

std::string saturate_conversions(std::string_view assembly) {
  constexpr std::string_view handler = "__ubsan_handle_float_cast_overflow";
  if (!contains(assembly, handler)) return std::string(assembly);
  std::string out;
  out.reserve(assembly.size());
  std::string stubs;
  std::set<std::string> labels;
  for (const std::string_view text : split(assembly, '\n')) {
    const AssemblyLine line(contains(text, "cvtts") || contains(text, handler) ? text : "");
    if (line.mnemonic == "call") {
      out += "\tcall sonde_cpu_conversion_overflows@PLT\n";
    } else if (line.mnemonic.starts_with("cvtts") && line.operands.size() == 2) {
      const std::string_view mnemonic = line.mnemonic.substr(0, line.mnemonic.rfind("si") + 2);
      const std::string_view source = line.operands[0];
      const std::string whole = whole_register(line.operands[1]);
      const std::string label = fmt::format(".Lsonde_{}_{}", mnemonic, line.operands[1].substr(1));
      if (labels.insert(label).second) stubs += conversion_stub(label, mnemonic, line.operands[1]);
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

Arguments unsigned_conversion_flags() {
  return {"-fno-tree-loop-im", "-fno-move-loop-invariants",
          "-fno-tree-pre",     "-fno-code-hoisting",
          "-fno-tree-sink",    "-fno-gcse"};
}

std::string fuse_multiply_adds(std::string_view assembly) {
  return Fuser().run(assembly);
}

Arguments fusion_flags() {
  Arguments flags = {"-ffixed-r11"};
  for (int number = first_spare_register; number <= scratch_register; ++number)
    flags.push_back(fmt::format("-ffixed-xmm{}", number));
  return flags;
}

}  // namespace sonde::cc
