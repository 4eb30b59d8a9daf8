#include "cc/fusion.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cc/instruction.h"
#include "cc/products.h"

namespace sonde::cc {
namespace {

using Lines = std::span<const std::string_view>;
using Factors = std::array<std::string, 2>;

// The spare registers: xmm8, a pair for each product from xmm9 on, and xmm15.
constexpr int first_spare_register = 8;
constexpr int last_spare_register = 15;
constexpr std::int64_t cell_size = 16;
// Replaces GCC's description of an instruction, so that what follows gets no check of its own.
constexpr std::string_view no_rtl = "#()\n";

Factors registers_of(int pair) {
  const int first = first_spare_register + 1 + 2 * pair;
  return {fmt::format("%xmm{}", first), fmt::format("%xmm{}", first + 1)};
}

std::string copy_factors(const Factors& from, const Factors& to) {
  if (from == to) return "";
  return fmt::format("{}\tmovq {}, {}\n\tmovq {}, {}\n", no_rtl, from[0], to[0], from[1], to[1]);
}

// A frame of the form that GCC gives unoptimised code, which can grow at its low end.
struct Frame {
  std::size_t allocation;          // the line that moves rsp
  std::int64_t saved;              // bytes of registers that are pushed after rbp
  std::int64_t size;               // below them
  std::vector<std::size_t> exits;  // the first line of each run of pops that ends the function
};

std::optional<Frame> frame_of(Lines lines) {
  std::vector<std::size_t> code;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (is_instruction(lines[at])) code.push_back(at);
  }
  const auto is = [&](std::size_t at, std::string_view start) {
    return at < code.size() && lines[code[at]].starts_with(start);
  };
  if (!is(0, "\tpushq\t%rbp") || !is(1, "\tmovq\t%rsp, %rbp")) return std::nullopt;
  std::size_t pushes = 0;
  while (is(2 + pushes, "\tpushq")) ++pushes;
  if (!is(2 + pushes, "\tsubq\t$") && !is(2 + pushes, "\taddq\t$-")) return std::nullopt;
  const Instruction allocation(lines[code[2 + pushes]]);
  const std::optional<std::int64_t> size = parse_integer(allocation.operands()[0].substr(1));
  if (!size || allocation.operands()[1] != "%rsp") return std::nullopt;

  Frame frame = {
      code[2 + pushes], static_cast<std::int64_t>(8 * pushes), std::max(*size, -*size), {}};
  bool has_slots = false;
  for (std::size_t at = 3 + pushes; at < code.size(); ++at) {
    const Instruction instruction(lines[code[at]]);
    const std::string_view memory = instruction.memory_operand();
    if (memory.ends_with("(%rbp)")) {
      const std::int64_t depth = -parse_integer(memory.substr(0, memory.find('('))).value_or(0);
      if (depth > frame.saved + frame.size) return std::nullopt;
      has_slots = has_slots || depth > frame.saved;
    }
    // A large frame is made in steps, each with a probe.
    if (at == 3 + pushes && contains(lines[code[at]], "(%rsp)")) return std::nullopt;
    if (!is(at, "\tpopq\t%rbp")) continue;
    for (std::size_t back = 1; back <= pushes; ++back) {
      if (!is(at - back, "\tpopq")) return std::nullopt;
    }
    frame.exits.push_back(code[at - pushes]);
  }
  return has_slots ? std::optional(frame) : std::nullopt;
}

// A multiplication saves its factors and still makes its product, for the debugger to show. They
// wait in spare registers or, if those will be overwritten, in a new cell of the frame.
class FunctionFuser {
 public:
  FunctionFuser(Lines lines, int& labels) : lines_(lines), labels_(labels) {}

  void run(const ProductUses& uses, std::string& out) && {
    for (const auto* list : {&uses.sums, &uses.results}) {
      for (const ProductUse& use : *list) make_room(use.product);
    }
    for (const ProductUse& use : uses.sums) {
      if (const auto factors = factors_of(use.product)) fuse(use, *factors);
    }
    for (const ProductUse& use : uses.results) {
      if (const auto factors = factors_of(use.product))
        after_[use.line] += copy_factors(*factors, registers_of(0));
    }
    if (!cells_.empty()) grow_frame();
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      const auto changed = changes_.find(at);
      out.append(changed != changes_.end() ? changed->second : lines_[at]) += '\n';
      if (const auto added = after_.find(at); added != after_.end()) out += added->second;
    }
  }

 private:
  void make_room(const Product& product) {
    if (!product.is_far || cells_.contains(product.line)) return;
    if (!std::exchange(has_read_frame_, true)) frame_ = frame_of(lines_);
    if (!frame_) return;
    frame_->size += cell_size;
    const std::int64_t offset = -frame_->saved - frame_->size;
    const Factors cell = {fmt::format("{}(%rbp)", offset), fmt::format("{}(%rbp)", offset + 8)};
    cells_.emplace(product.line, cell);
    after_[product.line] += copy_factors(registers_of(product.pair), cell);
  }

  void grow_frame() {
    if (!frame_) return;
    changes_[frame_->allocation] = fmt::format("\tsubq\t${}, %rsp", frame_->size);
    for (const std::size_t exit : frame_->exits)
      changes_[exit] = fmt::format("\tleaq {}(%rbp), %rsp\n{}", -frame_->saved, lines_[exit]);
  }

  // Where the factors are, once the multiplication has been made to save them.
  std::optional<Factors> factors_of(const Product& product) {
    const auto cell = cells_.find(product.line);
    if (product.is_far && cell == cells_.end()) return std::nullopt;
    const Factors pair = registers_of(product.pair);
    const Instruction source(lines_[product.line]);
    // Each memory operand is still read once.
    if (!source.is_call()) {
      changes_[product.line] = fmt::format(
          "\tmovs{} {}, {}\n\tmovaps {}, {}\n{}", product.width, source.operands().at(0), pair[0],
          source.operands().at(1), pair[1], with_source(product.line, pair[0]));
    }
    return product.is_far ? cell->second : pair;
  }

  // The instruction computes `left + right` or `left - right`. Nothing here changes the flags.
  void fuse(const ProductUse& use, const Factors& factors) {
    const Instruction sum(lines_[use.line]);
    const char width = sum.mnemonic().back();
    const std::string_view left = sum.operands().at(1);
    const std::string_view right = "%xmm15";
    const int label = ++labels_;
    std::string text = fmt::format(
        "\tmovs{1} {2}, %xmm15\n{3}\tmovq %rcx, %r11\n\tmovq sonde_cpu_running@gottpoff(%rip), "
        "%rcx\n\tmovq %fs:(%rcx), %rcx\n\tjrcxz .Lsonde_unfused_{0}\n",
        label, width, sum.operands()[0], no_rtl);
    if (use.product.may_differ) {
      text += fmt::format(
          "\tmovq {2}, %xmm8\n\tmuls{1} {3}, %xmm8\n\tcmpeqs{1} {4}, %xmm8\n\tmovd %xmm8, %ecx\n"
          "\tjrcxz .Lsonde_unfused_{0}\n",
          label, width, factors[0], factors[1], use.is_left ? left : right);
    }
    if (!use.is_left) text += fmt::format("\tmovaps {}, %xmm15\n", left);
    const char* const subtraction = use.is_left ? "vfmsub" : "vfnmadd";
    changes_[use.line] =
        text + fmt::format(
                   "\tmovq {2}, %xmm8\n\t{4}231s{1} {3}, %xmm8, %xmm15\n\tmovaps %xmm15, {5}\n"
                   "\tjmp .Lsonde_added_{0}\n.Lsonde_unfused_{0}:\n{6}\n.Lsonde_added_{0}:\n"
                   "\tmovq %r11, %rcx",
                   label, width, factors[0], factors[1],
                   sum.mnemonic().starts_with("add") ? "vfmadd" : subtraction,
                   sum.operands().back(), with_source(use.line, right));
  }

  // The instruction with another first operand.
  [[nodiscard]] std::string with_source(std::size_t line, std::string_view other) const {
    const std::string_view text = lines_[line];
    const std::string_view first = Instruction(text).operands().at(0);
    return std::string(text).replace(first.data() - text.data(), first.size(), other);
  }

  Lines lines_;
  int& labels_;
  std::optional<Frame> frame_;
  bool has_read_frame_ = false;
  std::map<std::size_t, Factors> cells_;  // these three are by line
  std::map<std::size_t, std::string> changes_;
  std::map<std::size_t, std::string> after_;
};

struct Function {
  std::string_view name;  // empty for what comes before the first
  Lines lines;
  bool multiplies = false;
};

std::vector<Function> functions_of(Lines lines) {
  std::vector<Function> functions = {{{}, lines.first(0)}};
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    if (line.starts_with("\t.type\t") && line.ends_with("@function"))
      functions.push_back({trim(line.substr(6, line.find(',') - 6)), lines.subspan(at, 0)});
    Function& last = functions.back();
    last.lines = Lines(last.lines.data(), last.lines.size() + 1);
    last.multiplies = last.multiplies || starts_with_one_of(line, {"\tmuls", "\tvmuls"});
  }
  return functions;
}

}  // namespace

std::string fuse_multiply_adds(std::string_view assembly) {
  const std::vector<std::string_view> lines = split(assembly, '\n');
  const std::vector<Function> functions = functions_of(lines);
  std::set<std::string_view> returning;
  for (const Function& function : functions) {
    if (function.multiplies && !find_product_uses(function.lines, {}).results.empty())
      returning.insert(function.name);
  }
  const auto calls_returning = [&](std::string_view line) {
    return line.starts_with("\tcall") && returning.contains(Instruction(line).callee());
  };
  std::string out;
  out.reserve(assembly.size());
  int labels = 0;
  for (const Function& function : functions) {
    const bool has_products =
        function.multiplies || std::ranges::any_of(function.lines, calls_returning);
    FunctionFuser(function.lines, labels)
        .run(has_products ? find_product_uses(function.lines, returning) : ProductUses(), out);
  }
  return out;
}

Arguments fusion_flags() {
  Arguments flags = {"-dP", "-ffixed-r11"};
  for (int number = first_spare_register; number <= last_spare_register; ++number)
    flags.push_back(fmt::format("-ffixed-xmm{}", number));
  return flags;
}

}  // namespace sonde::cc
