#include "cc/products.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "cc/arithmetic.h"
#include "cc/instruction.h"

namespace sonde::cc {
namespace {

struct Held {
  Product product;
  bool is_unread = true;  // since it was put here, so a call may be taking it as an argument
};

// By register, or by slot of the frame.
using Holders = std::map<std::string, Held>;

std::string holder_name(std::string_view operand) {
  return operand.starts_with('%') ? whole_register(operand) : std::string(operand);
}

bool is_kept_by_calls(std::string_view holder) {
  return starts_with_one_of(holder, {"%rbx", "%r12", "%r13", "%r14", "%r15"}) ||
         !holder.starts_with('%');
}

class ProductFinder {
 public:
  ProductFinder(std::span<const std::string_view> lines,
                const std::set<std::string_view>& returning)
      : lines_(lines), returning_(returning) {}

  ProductUses run() && {
    find_loops();
    bool in_inline_assembly = false;
    for (; line_ < lines_.size(); ++line_) {
      const std::string_view text = lines_[line_];
      if (text == "#APP" || text == "#NO_APP") in_inline_assembly = text == "#APP";
      if (text.starts_with("#(")) is_volatile_ = false;
      if (text.starts_with('#') && contains(text, "(mem/v")) is_volatile_ = true;
      if (in_inline_assembly) {
        holders_.clear();
      } else if (is_instruction(text)) {
        read(Instruction(text));
      } else if (text.starts_with(".L")) {
        arrive(text.substr(0, text.find(':')));
      }
    }
    const auto has_other_use = [&](const ProductUse& use) {
      return otherwise_used_.contains(use.product.line);
    };
    std::erase_if(uses_.sums, has_other_use);
    std::erase_if(uses_.results, has_other_use);
    return std::move(uses_);
  }

 private:
  void find_loops() {
    std::set<std::string_view> labels;
    for (const std::string_view text : lines_) {
      if (text.starts_with(".L")) labels.insert(text.substr(0, text.find(':')));
      if (!text.starts_with("\tj")) continue;
      const std::string_view target = Instruction(text).operands().at(0);
      if (labels.contains(target)) loops_.insert(target);
    }
  }

  // Keeps what both ways agree on.
  static void join(Holders& holders, const Holders& other) {
    std::erase_if(holders, [&](const auto& each) {
      const auto found = other.find(each.first);
      return found == other.end() || found->second.product.line != each.second.product.line;
    });
    for (auto& [name, held] : holders) {
      held.product.is_far = held.product.is_far || other.at(name).product.is_far;
      held.product.may_differ = true;
    }
  }

  void arrive(std::string_view label) {
    if (const auto jumped = jumps_.find(label); jumped != jumps_.end()) {
      if (!std::exchange(is_reachable_, true)) holders_ = jumped->second;
      join(holders_, jumped->second);
    }
    if (loops_.contains(label)) holders_.clear();
  }

  void jump(const Instruction& instruction) {
    const auto [target, is_first] = jumps_.emplace(instruction.operands().at(0), holders_);
    if (!is_first) join(target->second, holders_);
    if (instruction.mnemonic() == "jmp") leave();
  }

  void leave() {
    holders_.clear();
    is_reachable_ = false;
  }

  void read(const Instruction& instruction) {
    const std::string_view name = instruction.mnemonic();
    is_reachable_ = true;
    if (name == "ret") return leave();
    if (instruction.is_jump()) return jump(instruction);
    if (instruction.is_call()) return call(instruction.callee());
    const std::vector<std::string_view>& operands = instruction.operands();
    if (operands.empty()) return;
    const bool moves =
        operands.size() == 2 && (starts_with_one_of(name, {"movss", "movsd", "movap"}) ||
                                 name == "movd" || name == "movl" || name == "movq");
    if (moves) return move(operands[0], operands[1]);
    if (starts_with_one_of(name, {"addss", "addsd", "subss", "subsd"})) {
      add(operands.at(1), operands[0], name.back());
    } else if (operands.size() == 1 || operands[0] != operands[1] || !contains(name, "xor")) {
      const bool reads_target = !instruction.replaces_target() && !name.starts_with("pop");
      for (std::size_t at = 0; at < operands.size() - (reads_target ? 0 : 1); ++at)
        note_other_use(take(operands[at]));
    }
    if (!instruction.only_compares()) holders_.erase(holder_name(operands.back()));
    if (name == "mulss" || name == "mulsd")
      begin_product(operands.back(), {line_, multiplications_++ % factor_pairs, name.back()});
  }

  void begin_product(std::string_view target, Product product) {
    for (auto& each : holders_) {
      if (each.second.product.pair == product.pair) each.second.product.is_far = true;
    }
    hold(std::string(target), product);
  }

  std::optional<Product> take(std::string_view operand) {
    const auto found = holders_.empty() ? holders_.end() : holders_.find(holder_name(operand));
    if (found == holders_.end()) return std::nullopt;
    found->second.is_unread = false;
    return found->second.product;
  }

  void note_other_use(const std::optional<Product>& product) {
    if (product) otherwise_used_.insert(product->line);
  }

  void move(std::string_view source, std::string_view target) {
    std::optional<Product> product = take(source);
    holders_.erase(holder_name(target));
    if (!product) return;
    const bool is_slot = target.ends_with("(%rbp)") && !is_volatile_;
    if (!is_slot && (!target.starts_with('%') || contains(target, ":")))
      return note_other_use(product);
    product->may_differ = product->may_differ || !target.starts_with("%xmm");
    hold(holder_name(target), *product);
  }

  void hold(const std::string& holder, const Product& product) {
    holders_[holder] = {product};
    if (holder == "%xmm0" && is_at_end()) uses_.results.push_back({line_, product});
  }

  // Whether only the epilogue follows.
  [[nodiscard]] bool is_at_end() const {
    for (const std::string_view text : lines_.subspan(line_ + 1)) {
      if (!is_instruction(text)) continue;
      const Instruction next(text);
      if (next.mnemonic() == "ret") return true;
      const bool restores = next.operands().size() == 2 &&
                            starts_with_one_of(next.operands()[1], {"%rsp", "%rbx", "%r1"});
      if (!restores && !starts_with_one_of(next.mnemonic(), {"leave", "pop", "nop"})) break;
    }
    return false;
  }

  void call(std::string_view callee) {
    for (auto& [name, held] : holders_) {
      if (held.is_unread && name.starts_with("%xmm")) note_other_use(held.product);
      held.product.is_far = true;
    }
    std::erase_if(holders_, [](const auto& each) { return !is_kept_by_calls(each.first); });
    // Only some of the callee's paths may return a product, and it tells neither which nor its
    // type.
    if (returning_.contains(callee))
      begin_product("%xmm0", {.line = line_, .pair = 0, .width = 0, .may_differ = true});
  }

  // Of two products, nvcc fuses the first.
  void add(std::string_view left, std::string_view right, char width) {
    const std::optional<Product> on_left = take(left);
    const std::optional<Product> on_right = take(right);
    if (on_left && on_right && on_left->line == on_right->line) return;
    const bool is_left = on_left && (!on_right || on_left->line < on_right->line);
    const std::optional<Product>& product = is_left ? on_left : on_right;
    if (product && (product->width == width || product->width == 0))
      uses_.sums.push_back({line_, *product, is_left});
  }

  std::span<const std::string_view> lines_;
  const std::set<std::string_view>& returning_;
  std::size_t line_ = 0;
  Holders holders_;
  std::map<std::string_view, Holders> jumps_;  // what is held at the jumps to each label
  std::set<std::string_view> loops_;           // the labels of backward jumps
  std::set<std::size_t> otherwise_used_;
  ProductUses uses_;
  int multiplications_ = 0;
  bool is_reachable_ = true;
  bool is_volatile_ = false;  // the current instruction's memory operand
};

}  // namespace

bool is_instruction(std::string_view line) {
  return Instruction::is_one(line) && line[1] != '#';
}

ProductUses find_product_uses(std::span<const std::string_view> function,
                              const std::set<std::string_view>& returning) {
  return ProductFinder(function, returning).run();
}

}  // namespace sonde::cc
