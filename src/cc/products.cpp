#include "cc/products.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {
namespace {

using Origin = Product::Origin;

constexpr std::int64_t word_size = 4;
constexpr int most_ports = 32;
constexpr std::int64_t most_unrolled_turns = 64;

// How many words the instruction copies, or 0 if it is no plain move.
int words_moved(std::string_view mnemonic) {
  if (mnemonic == "movss" || mnemonic == "movd" || mnemonic == "movl") return 1;
  if (mnemonic == "movsd" || mnemonic == "movq") return 2;
  return starts_with_one_of(mnemonic, {"movap", "movup", "movdq"}) ? 4 : 0;
}

std::optional<std::int64_t> immediate(std::string_view operand) {
  return operand.starts_with('$') ? parse_integer(operand.substr(1)) : std::nullopt;
}

class ProductFinder {
 public:
  ProductFinder(std::span<const std::string_view> lines, const FindSummary& find)
      : lines_(lines), find_summary_(find) {}

  ProductUses run() && {
    find_loops();
    for (int number = 0; number < 8; ++number) {
      const Location low = {"%xmm" + std::to_string(number)};
      for (const Location& word : {low, low + word_size}) holders_.set(word, argument_at(word));
    }
    bool in_inline_assembly = false;
    for (; line_ < lines_.size(); ++line_) {
      const std::string_view text = lines_[line_];
      if (text == "#APP" || text == "#NO_APP") in_inline_assembly = text == "#APP";
      if (text.starts_with("#(")) is_volatile_ = false;
      if (text.starts_with('#') && contains(text, "(mem/v")) is_volatile_ = true;
      if (in_inline_assembly) {
        holders_.forget_products();
      } else if (Instruction::is_one(text)) {
        read(Instruction(text));
      } else if (text.starts_with(".L")) {
        arrive(text.substr(0, text.find(':')));
      }
    }
    summarise();
    return std::move(uses_);
  }

 private:
  // nvcc fuses within a basic block, so into a loop only if it unrolls all of it.
  void find_loops() {
    std::set<std::string_view> labels;
    std::string_view previous;
    for (const std::string_view text : lines_) {
      if (text.starts_with(".L")) labels.insert(text.substr(0, text.find(':')));
      if (!Instruction::is_one(text)) continue;
      const std::string_view test = std::exchange(previous, text);
      if (!text.starts_with("\tj") || !labels.contains(Instruction(text).operands().at(0)))
        continue;
      const std::int64_t bound =
          test.starts_with("\tcmp") ? immediate(Instruction(test).operands().at(0)).value_or(0) : 0;
      is_unrolled_[Instruction(text).operands()[0]] = bound > 0 && bound < most_unrolled_turns;
    }
  }

  // The holders stay as they are after a `jmp`, since GCC jumps over a loop's body to its test.
  void arrive(std::string_view label) {
    if (const auto jumped = jumps_.find(label); jumped != jumps_.end()) {
      if (!std::exchange(is_reachable_, true)) holders_ = jumped->second;
      holders_.join(jumped->second);
    }
    const auto loop = is_unrolled_.find(label);
    if (loop == is_unrolled_.end()) return;
    if (!loop->second) holders_.forget_products();
    for (auto& each : holders_.words()) each.second.is_far = each.second.may_differ = true;
  }

  void jump(const Instruction& instruction) {
    const auto [target, is_first] = jumps_.emplace(instruction.operands().at(0), holders_);
    if (!is_first) target->second.join(holders_);
    is_reachable_ = instruction.mnemonic() != "jmp";
  }

  void leave() {
    if (at_return_) holders_.join(*at_return_);
    at_return_ = holders_;
    holders_.forget_products();
    is_reachable_ = false;
  }

  void read(const Instruction& instruction) {
    const std::string_view name = instruction.mnemonic();
    is_reachable_ = true;
    if (name == "ret") return leave();
    if (instruction.is_jump()) return jump(instruction);
    if (instruction.is_call()) return call(instruction.callee());
    const std::vector<std::string_view>& operands = instruction.operands();
    if (operands.empty() || read_copy(name, operands)) return;
    if (starts_with_one_of(name, {"addss", "addsd", "subss", "subsd"})) {
      add(operands.at(1), operands[0], name.back());
    } else if (operands.size() == 1 || operands[0] != operands[1] || !contains(name, "xor")) {
      const bool reads_target = !instruction.replaces_target() && !name.starts_with("pop");
      for (std::size_t at = 0; at < operands.size() - (reads_target ? 0 : 1); ++at)
        note_other_use(take(holders_.locate(operands[at])));
    }
    const std::optional<Location> target = holders_.locate(operands.back());
    if (!target || instruction.only_compares()) return;
    if (target->is_register()) holders_.clear_register(target->base);
    holders_.set(*target, {});
    if (name == "mulss" || name == "mulsd") multiply(*target, name.back());
  }

  // Returns whether the instruction only copies values, or finds an address.
  bool read_copy(std::string_view name, const std::vector<std::string_view>& operands) {
    if (name == "pushq") {
      holders_.move_pointer("%rsp", -8);
      return move(holders_.locate(operands[0]), holders_.locate("(%rsp)"), 2), true;
    }
    if (operands.size() != 2) return false;
    const std::optional<Location> source = holders_.locate(operands[0]);
    const std::optional<Location> target = holders_.locate(operands[1]);
    if (operands[0] == "%rsp" && operands[1] == "%rbp")
      return holders_.set({"%rbp"}, {Location{Location::frame}}), true;
    if (const int words = words_moved(name)) return move(source, target, words), true;
    if (!target || !target->is_register()) return false;
    const std::optional<std::int64_t> number = immediate(operands[0]);
    if (name == "leaq") {
      holders_.clear_register(target->base);
      holders_.set(*target, {source});
    } else if (number && (name == "addq" || name == "subq") && holders_.pointer_in(target->base)) {
      holders_.move_pointer(target->base, name == "addq" ? *number : -*number);
    } else if (number == 32 && (name == "salq" || name == "shrq")) {
      // With these and the two below, GCC packs two floats of a structure into one register.
      const Location high = *target + word_size;
      move(name == "salq" ? *target : high, name == "salq" ? high : *target, 1);
    } else if (source && source->is_register() && (name == "andq" || name == "orq")) {
      if (name == "andq") holders_.set(*target, {});
      for (std::int64_t at = name == "orq" ? 0 : word_size; at <= word_size; at += word_size) {
        if (const Held held = take(*source + at); held.is_product())
          holders_.set(*target + at, held);
      }
    } else {
      return false;
    }
    return true;
  }

  Held add_product(const Product& product) {
    uses_.products.push_back(product);
    const bool is_passed = product.origin != Origin::multiplication;
    return {.product = static_cast<int>(uses_.products.size()) - 1,
            .is_far = is_passed,
            .may_differ = is_passed};
  }

  Held argument_at(const Location& location) {
    const auto known = arguments_.find(location);
    if (known != arguments_.end()) return known->second;
    return arguments_[location] = add_product({.origin = Origin::argument, .argument = location});
  }

  void multiply(const Location& target, char width) {
    const int pair = multiplications_++ % factor_pairs;
    for (auto& [location, held] : holders_.words()) {
      if (held.is_product() && uses_.products[held.product].number == pair) held.is_far = true;
    }
    holders_.set(target, add_product({Origin::multiplication, line_, pair, width}));
  }

  Held take(const std::optional<Location>& location) {
    if (!location || (is_volatile_ && !location->is_register())) return {};
    if (Held* held = holders_.find(*location)) return std::exchange(held->is_unread, false), *held;
    return location->is_pointee() || location->is_stack_argument() ? argument_at(*location)
                                                                   : Held();
  }

  void note_other_use(const Held& held) {
    if (held.is_product()) otherwise_used_.insert(held.product);
  }

  void put(const std::optional<Location>& target, Held held) {
    if (!target || (is_volatile_ && !target->is_register()))
      note_other_use(std::exchange(held, {}));
    if (!target) return;
    if (target->is_pointee() && held.is_product()) stored_.insert(held.product);
    held.may_differ = held.may_differ || !target->base.starts_with("%xmm");
    held.is_unread = true;
    holders_.set(*target, held);
  }

  void move(const std::optional<Location>& source, const std::optional<Location>& target,
            int words) {
    std::array<Held, 4> moved{};
    for (int word = 0; source && word < words; ++word)
      moved[word] = take(*source + word * word_size);
    if (target && target->is_register()) holders_.clear_register(target->base);
    for (int word = 0; word < words; ++word)
      put(target ? std::optional(*target + word * word_size) : std::nullopt, moved[word]);
  }

  // Where a location of the function that is about to be called is in this one.
  [[nodiscard]] std::optional<Location> from_callee(const Location& location) const {
    if (location.is_register()) return location;
    const bool is_pointee = location.is_pointee();
    if (!is_pointee && !location.is_stack_argument()) return std::nullopt;
    const auto start = holders_.pointer_in(is_pointee ? location.base.substr(1) : "%rsp");
    if (!start) return std::nullopt;
    return *start + (location.offset - (is_pointee ? 0 : Location::first_stack_argument));
  }

  // A register that has been read since it was written is only left over.
  void note_other_use_by_callee(const std::optional<Location>& location) {
    const Held* held = location ? holders_.find(*location) : nullptr;
    if (held != nullptr && (held->is_unread || !location->is_register())) note_other_use(*held);
  }

  void call(std::string_view callee) {
    std::vector<std::pair<std::optional<Location>, Held>> outputs;
    is_volatile_ = false;
    if (const Summary* summary = find_summary_(callee)) {
      for (const Location& used : summary->otherwise_used)
        note_other_use_by_callee(from_callee(used));
      for (const auto& [location, port] : summary->summed) {
        if (const Held held = take(from_callee(location)); held.is_product())
          uses_.arguments.push_back({line_, port, held.product});
      }
      for (const auto& [location, output] : summary->outputs)
        outputs.emplace_back(from_callee(location), receive(output));
    } else {
      for (const auto& each : holders_.words()) {
        if (each.first.base.starts_with("%xmm") || each.first.base == Location::stack)
          note_other_use_by_callee(each.first);
      }
    }
    holders_.forget_what_calls_overwrite();
    for (const auto& [location, held] : outputs) {
      put(location, held);
      // The callee may only have left it in this register.
      if (location && held.is_product()) take(location);
    }
    for (auto& each : holders_.words()) each.second.is_far = true;
  }

  Held receive(const Summary::Output& output) {
    if (output.held.pointer) return {from_callee(*output.held.pointer)};
    if (output.product.origin == Origin::argument) {
      Held copy = take(from_callee(output.product.argument));
      copy.may_differ = true;
      return copy;
    }
    // One product may be in several of the callee's outputs.
    const auto [known, is_new] = results_.try_emplace({line_, output.product.number});
    if (is_new) known->second = add_product({Origin::result, line_, output.product.number});
    return known->second;
  }

  // Of two products, nvcc fuses the one that was made first.
  void add(std::string_view left, std::string_view right, char width) {
    Sum sum = {line_, {{take(holders_.locate(left)), true}, {take(holders_.locate(right)), false}}};
    if (sum.addends[0].held.product == sum.addends[1].held.product) return;
    const auto product_of = [&](const Addend& one) { return uses_.products[one.held.product]; };
    std::erase_if(sum.addends, [&](const Addend& one) {
      return !one.held.is_product() ||
             (product_of(one).width != width && product_of(one).width != 0);
    });
    std::ranges::stable_sort(sum.addends, {},
                             [&](const Addend& one) { return product_of(one).line; });
    uses_.sums.push_back(std::move(sum));
  }

  void summarise() {
    const auto is_left_out = [&](int product) {
      return otherwise_used_.contains(product) || stored_.contains(product);
    };
    // Gives an argument its port. Returns false if the product can't be fused.
    const auto admits = [&](int index) {
      Product& product = uses_.products[index];
      if (is_left_out(index)) return false;
      if (product.origin != Origin::argument || product.number >= 0) return true;
      if (uses_.summary.ports == most_ports) return false;
      uses_.summary.summed[product.argument] = product.number = uses_.summary.ports++;
      return true;
    };
    summarise_outputs();
    for (Sum& sum : uses_.sums)
      std::erase_if(sum.addends, [&](const Addend& one) { return !admits(one.held.product); });
    std::erase_if(uses_.arguments, [&](const Passing& one) { return !admits(one.product); });
    for (const auto& [location, held] : arguments_) {
      if (otherwise_used_.contains(held.product)) uses_.summary.otherwise_used.insert(location);
    }
  }

  void summarise_outputs() {
    if (!at_return_) return;
    Summary& summary = uses_.summary;
    std::map<int, int> ports;
    for (const auto& [location, held] : at_return_->words()) {
      const bool is_result = location.base == "%xmm0" || location.base == "%xmm1";
      if (held.pointer && location.base == "%rax") summary.outputs[location] = {held};
      if (!held.is_product() || (!is_result && !location.is_pointee())) continue;
      Product product = uses_.products[held.product];
      if (product.origin != Origin::argument) {
        if (otherwise_used_.contains(held.product) || summary.ports == most_ports) continue;
        const auto [port, is_new] = ports.try_emplace(held.product, summary.ports);
        if (is_new) uses_.results.push_back({0, summary.ports++, held.product});
        product.number = port->second;
      }
      summary.outputs[location] = {held, product};
    }
  }

  std::span<const std::string_view> lines_;
  const FindSummary& find_summary_;
  std::size_t line_ = 0;
  Holders holders_;
  std::optional<Holders> at_return_;
  std::map<std::string_view, Holders> jumps_;     // what is held at the jumps to each label
  std::map<std::string_view, bool> is_unrolled_;  // by the label of a backward jump
  std::map<Location, Held> arguments_;
  std::map<std::pair<std::size_t, int>, Held> results_;  // by the call's line and the port
  std::set<int> otherwise_used_;
  std::set<int> stored_;  // through an argument: only the caller knows whether that is a variable
  ProductUses uses_;
  int multiplications_ = 0;
  bool is_reachable_ = true;
  bool is_volatile_ = false;  // the current instruction's memory operand
};

}  // namespace

ProductUses find_product_uses(std::span<const std::string_view> function, const FindSummary& find) {
  return ProductFinder(function, find).run();
}

}  // namespace sonde::cc
