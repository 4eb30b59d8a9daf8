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
#include "cc/frames.h"
#include "cc/instruction.h"
#include "cc/products.h"

namespace sonde::cc {
namespace {

using AssemblyLines = std::span<const std::string_view>;
using Factors = std::array<std::string, 2>;

// The spare registers: xmm8, a pair for each product from xmm9 on, and xmm15.
constexpr int first_spare_register = 8;
constexpr int last_spare_register = 15;
constexpr std::int64_t cell_size = 16;
constexpr std::size_t deepest_call = 64;
// Replaces GCC's description of an instruction, so that what follows gets no check of its own.
constexpr std::string_view no_rtl = "#()\n";

Factors registers_of(int pair) {
  const int first = first_spare_register + 1 + 2 * pair;
  return {fmt::format("%xmm{}", first), fmt::format("%xmm{}", first + 1)};
}

Factors factors_in(std::int64_t cell) {
  return {fmt::format("{}(%rbp)", cell), fmt::format("{}(%rbp)", cell + 8)};
}

std::string copy_cell(std::int64_t from, std::string_view from_base, std::int64_t to,
                      std::string_view to_base) {
  return fmt::format("\tmovups {}({}), %xmm8\n\tmovups %xmm8, {}({})\n", from, from_base, to,
                     to_base);
}

// NaNs, whose product equals no addend.
std::string empty_cell(std::int64_t cell) {
  return fmt::format("\tpcmpeqd %xmm8, %xmm8\n\tmovups %xmm8, {}(%rbp)\n", cell);
}

struct Function {
  std::string_view name;  // empty for what comes before the first
  AssemblyLines lines;
  bool is_read = false;
  std::optional<bool> makes_products{};
  std::optional<ProductUses> uses{};
  std::optional<GrowableFrame> frame{};
  std::set<int> open_ports{};                    // those that some caller uses
  std::map<std::size_t, std::string> changes{};  // these three are by line
  std::map<std::size_t, std::string> before{};
  std::map<std::size_t, std::string> after{};

  // Tells a caller that knows its ports from any other.
  [[nodiscard]] std::uint32_t signature() const {
    const std::size_t ports = uses ? uses->summary.ports : 0;
    return (std::hash<std::string_view>()(name) + ports) % INT32_MAX;
  }
};

// The file's functions, each read when it is first needed.
class CallGraph {
 public:
  explicit CallGraph(AssemblyLines lines) : functions_{{{}, lines.first(0)}} {
    std::map<std::string_view, std::string_view> aliases;
    for (std::size_t at = 0; at < lines.size(); ++at) {
      const std::string_view line = lines[at];
      const std::size_t comma = line.starts_with("\t.") ? line.find(',') : 0;
      if (line.starts_with("\t.set\t")) aliases[line.substr(6, comma - 6)] = line.substr(comma + 1);
      if (line.starts_with("\t.type\t") && line.ends_with("@function")) {
        functions_.push_back({trim(line.substr(6, comma - 6)), lines.subspan(at, 0)});
        by_name_[functions_.back().name] = functions_.size() - 1;
      }
      AssemblyLines& last = functions_.back().lines;
      last = AssemblyLines(last.data(), last.size() + 1);
    }
    for (const auto& [alias, name] : aliases) {
      if (by_name_.contains(name)) by_name_[alias] = by_name_[name];
    }
    for (Function& function : functions_) {
      if (makes_products(function)) read(function);
    }
  }

  [[nodiscard]] const std::vector<Function>& functions() const { return functions_; }
  [[nodiscard]] const std::vector<Function*>& callees_first() const { return order_; }

  Function* find(std::string_view name) {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? &functions_[found->second] : nullptr;
  }

 private:
  bool makes_products(Function& function) {
    if (function.makes_products || depth_ == deepest_call)
      return function.makes_products.value_or(false);
    function.makes_products = false;
    ++depth_;
    const bool makes = std::ranges::any_of(function.lines, [&](std::string_view line) {
      if (starts_with_one_of(line, {"\tmuls", "\tvmuls"})) return true;
      Function* callee = line.starts_with("\tcall") ? find(Instruction(line).callee()) : nullptr;
      if (callee == nullptr || !makes_products(*callee)) return false;
      read(*callee);
      return callee->uses && !callee->uses->results.empty();
    });
    --depth_;
    function.makes_products = makes;
    return makes;
  }

  // A function has no summary while it is being read, which ends a recursion.
  void read(Function& function) {
    if (depth_ == deepest_call || std::exchange(function.is_read, true)) return;
    ++depth_;
    function.frame = growable_frame_of(function.lines);
    function.uses = find_product_uses(function.lines, [&](std::string_view name) -> const Summary* {
      Function* callee = find(name);
      if (callee != nullptr) read(*callee);
      return callee != nullptr && callee->uses && callee->frame ? &callee->uses->summary : nullptr;
    });
    order_.push_back(&function);
    --depth_;
  }

  std::vector<Function> functions_;
  std::map<std::string_view, std::size_t> by_name_;
  std::vector<Function*> order_;
  std::size_t depth_ = 0;
};

// A multiplication saves its factors and still makes its product, for the debugger to show. They
// wait in spare registers or, if those will be overwritten, in a new cell of the frame.
//
// A call that passes products has a cell for each of the callee's ports, in the caller's frame. The
// instruction after the call only holds a constant: the callee's signature, and where the cells
// are.
class FunctionFuser {
 public:
  FunctionFuser(Function& function, const ProductUses& uses, CallGraph& graph, int& labels)
      : function_(function), uses_(uses), frame_(function.frame), graph_(graph), labels_(labels) {}

  // All of the function's callers must have been done.
  void run() && {
    for (const Sum& sum : uses_.sums) fuse(sum);
    for (const Passing& argument : uses_.arguments) {
      const std::optional<std::int64_t> cell = cell_of(argument.product);
      if (!cell) continue;
      const std::int64_t port = open_port(argument.line, argument.port);
      function_.before[argument.line] += copy_cell(*cell, "%rbp", port, "%rbp");
      unfilled_.erase({argument.line, argument.port});
    }
    std::string at_exit;
    for (const Passing& result : uses_.results) {
      if (!function_.open_ports.contains(result.port)) continue;
      if (const std::optional<std::int64_t> cell = cell_of(result.product))
        at_exit += copy_cell(*cell, "%rbp", result.port * cell_size, "%r11");
    }
    for (const auto& [call, port] : unfilled_)
      function_.before[call] += empty_cell(ports_[call] + port * cell_size);
    if (frame_ && !cells_.empty()) grow_frame(*frame_, at_exit);
  }

 private:
  std::int64_t new_cells(int count) {
    if (!frame_) return 0;
    frame_->size += count * cell_size;
    return -frame_->saved - frame_->size;
  }

  // Returns the port's cell.
  std::int64_t open_port(std::size_t call, int port) {
    Function& callee = *graph_.find(Instruction(function_.lines[call]).callee());
    callee.open_ports.insert(port);
    if (!ports_.contains(call) && callee.uses) {
      const Summary& summary = callee.uses->summary;
      const std::int64_t first = ports_[call] = new_cells(summary.ports);
      function_.before[call] += no_rtl;
      for (const auto& each : summary.summed) unfilled_.emplace(call, each.second);
      function_.after[call] +=
          fmt::format("{}\tmovabsq ${:#x}, %r11\n", no_rtl,
                      static_cast<std::uint64_t>(first) << 32 | callee.signature());
    }
    return ports_[call] + port * cell_size;
  }

  // Nothing if the frame can't grow, or if no caller passes a product as this argument.
  std::optional<std::int64_t> cell_of(int index) {
    const Product& product = uses_.products[index];
    if (cells_.contains(index)) return cells_[index];
    const bool is_argument = product.origin == Product::Origin::argument;
    if (!frame_ || (is_argument && !function_.open_ports.contains(product.number)))
      return std::nullopt;
    if (product.origin == Product::Origin::result)
      return cells_[index] = open_port(product.line, product.number);
    const std::int64_t cell = cells_[index] = new_cells(1);
    if (is_argument) {
      emptied_ += empty_cell(cell);
      received_ += copy_cell(product.number * cell_size, "%r11", cell, "%rbp");
    } else {
      const Factors from = save_factors(product);
      // In one store, since the processor can't forward two to one load.
      function_.after[product.line] +=
          fmt::format("{}\tmovaps {}, %xmm8\n\tpunpcklqdq {}, %xmm8\n\tmovups %xmm8, {}(%rbp)\n",
                      no_rtl, from[0], from[1], cell);
    }
    return cell;
  }

  // Runs `code` with r11 at the ports' cells, if the caller has any, and else `otherwise`. A
  // check's site may follow the call. A breakpoint may be on the first byte after it, so that one
  // is not read.
  std::string with_own_ports(const std::string& code, const std::string& otherwise = "") {
    if (code.empty()) return "";
    return fmt::format(
        "{0}\tmovq 8(%rbp), %r11\n\tcmpl ${1}, 2+{4}(%r11)\n\tleaq {4}(%r11), %r11\n\tje "
        ".Lsonde_ports_{2}\n"
        "\tsubq ${4}, %r11\n\tcmpl ${1}, 2(%r11)\n\tje .Lsonde_ports_{2}\n{5}\tjmp "
        ".Lsonde_ported_{2}\n.Lsonde_ports_{2}:\n"
        "\tmovslq 6(%r11), %r11\n\taddq 0(%rbp), %r11\n{3}.Lsonde_ported_{2}:\n",
        no_rtl, function_.signature(), ++labels_, code,
        sonde_cpu::module_abi::call_size + sonde_cpu::module_abi::check_tail_size, otherwise);
  }

  void grow_frame(const GrowableFrame& frame, const std::string& at_exit) {
    function_.changes[frame.allocation] = fmt::format("\tsubq\t${}, %rsp", frame.size);
    function_.after[frame.allocation] += with_own_ports(received_, emptied_);
    for (const GrowableFrame::Exit& exit : frame.exits) {
      function_.before[exit.start] += with_own_ports(at_exit);
      if (exit.first_pop)
        function_.before[*exit.first_pop] += fmt::format("\tleaq {}(%rbp), %rsp\n", -frame.saved);
    }
  }

  // Each memory operand is still read once.
  Factors save_factors(const Product& product) {
    Factors pair = registers_of(product.number);
    const Instruction source(function_.lines[product.line]);
    function_.changes[product.line] =
        fmt::format("\tmovs{} {}, {}\n\tmovaps {}, {}\n{}", product.width, source.operands().at(0),
                    pair[0], source.operands().at(1), pair[1], with_source(product.line, pair[0]));
    return pair;
  }

  // The instruction computes `left + right` or `left - right`. Nothing here changes the flags.
  void fuse(const Sum& sum) {
    const Instruction instruction(function_.lines[sum.line]);
    const int label = ++labels_;
    std::string attempts;
    for (const Addend& addend : sum.addends) {
      const Held& held = addend.held;
      const std::optional<std::int64_t> cell = held.is_far ? cell_of(held.product) : std::nullopt;
      if (held.is_far && !cell) continue;
      attempts +=
          attempt(instruction, addend,
                  cell ? factors_in(*cell) : save_factors(uses_.products[held.product]), label);
      if (!held.may_differ) break;
    }
    if (attempts.empty()) return;
    function_.changes[sum.line] = fmt::format(
        "\tmovs{1} {2}, %xmm15\n{3}\tmovq %rcx, %r11\n{4}{5}\n.Lsonde_added_{0}:\n"
        "\tmovq %r11, %rcx",
        label, instruction.mnemonic().back(), instruction.operands()[0], no_rtl, attempts,
        with_source(sum.line, "%xmm15"));
  }

  // Fuses one addend and jumps to the end, if a kernel is running and the factors are the addend's.
  std::string attempt(const Instruction& sum, const Addend& addend, const Factors& factors,
                      int end) {
    const char width = sum.mnemonic().back();
    const std::string_view left = sum.operands().at(1);
    const int label = ++labels_;
    std::string text = fmt::format(
        "\tmovq sonde_cpu_running@gottpoff(%rip), %rcx\n\tmovq %fs:(%rcx), %rcx\n"
        "\tjrcxz .Lsonde_unfused_{}\n",
        label);
    if (addend.held.may_differ) {
      text += fmt::format(
          "\tmovq {2}, %xmm8\n\tmuls{1} {3}, %xmm8\n\tcmpeqs{1} {4}, %xmm8\n\tmovd %xmm8, %ecx\n"
          "\tjrcxz .Lsonde_unfused_{0}\n",
          label, width, factors[0], factors[1], addend.is_left ? left : "%xmm15");
    }
    if (!addend.is_left) text += fmt::format("\tmovaps {}, %xmm15\n", left);
    const char* const subtraction = addend.is_left ? "vfmsub" : "vfnmadd";
    return text + fmt::format(
                      "\tmovq {2}, %xmm8\n\t{4}231s{1} {3}, %xmm8, %xmm15\n\tmovaps %xmm15, {5}\n"
                      "\tjmp .Lsonde_added_{6}\n.Lsonde_unfused_{0}:\n",
                      label, width, factors[0], factors[1],
                      sum.mnemonic().starts_with("add") ? "vfmadd" : subtraction,
                      sum.operands().back(), end);
  }

  // The instruction with another first operand.
  [[nodiscard]] std::string with_source(std::size_t line, std::string_view other) const {
    const std::string_view text = function_.lines[line];
    const std::string_view first = Instruction(text).operands().at(0);
    return std::string(text).replace(first.data() - text.data(), first.size(), other);
  }

  Function& function_;
  const ProductUses& uses_;
  std::optional<GrowableFrame> frame_;
  CallGraph& graph_;
  int& labels_;
  std::map<int, std::int64_t> cells_;               // by product
  std::map<std::size_t, std::int64_t> ports_;       // the first cell, by the call's line
  std::set<std::pair<std::size_t, int>> unfilled_;  // calls, and ports that get no product there
  std::string emptied_;                             // these two run at the function's entry
  std::string received_;
};

}  // namespace

std::string fuse_multiply_adds(std::string_view assembly) {
  const std::vector<std::string_view> lines = split(assembly, '\n');
  CallGraph graph(lines);
  int labels = 0;
  std::for_each(graph.callees_first().rbegin(), graph.callees_first().rend(), [&](Function* one) {
    if (one->uses) FunctionFuser(*one, *one->uses, graph, labels).run();
  });
  std::string out;
  out.reserve(assembly.size());
  for (const Function& function : graph.functions()) {
    for (std::size_t at = 0; at < function.lines.size(); ++at) {
      if (function.before.contains(at)) out += function.before.at(at);
      out.append(function.changes.contains(at) ? function.changes.at(at) : function.lines[at]) +=
          '\n';
      if (function.after.contains(at)) out += function.after.at(at);
    }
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
