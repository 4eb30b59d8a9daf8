#include "cc/ptx_instructions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace sonde::cc::ptx {
namespace {

bool is_listed(std::string_view word, std::string_view list) {
  return contains(fmt::format(" {} ", list), fmt::format(" {} ", word));
}

constexpr std::string_view ptx_types =
    "pred b1 b8 b16 b32 b64 u4 u8 u16 u32 u64 s4 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 tf32 f32 f64 "
    "e4m3 e4m3x2 e5m2 e5m2x2";
constexpr std::string_view comparisons =
    "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan ftz and or xor";
// These say what is the default, or allow a less exact result than the one that is given.
constexpr std::string_view without_effect = "approx full noftz abs r wrap";

// Instructions that only compute: the runtime's `sonde_cpu_ptx_compute` has each.
struct Computation {
  std::string_view names;
  std::size_t sources;
  std::string_view modifiers;
};
constexpr std::array computations = {
    Computation{"add sub addc subc", 2, "rn rz rm rp ftz sat cc"},
    Computation{"mul mul24", 2, "rn rz rm rp ftz sat lo hi wide"},
    Computation{"mad madc mad24 fma", 3, "rn rz rm rp ftz sat relu lo hi wide cc"},
    Computation{"div rem", 2, "rn rz rm rp ftz"},
    Computation{"min max", 2, "ftz NaN xorsign"},
    Computation{"rcp sqrt rsqrt sin cos lg2 ex2 tanh abs neg", 1, "rn rz rm rp ftz"},
    Computation{"not cnot popc clz brev bfind", 1, "shiftamt"},
    Computation{"and or xor shl shr copysign szext bmsk", 2, "clamp"},
    Computation{"sad bfe fns selp slct dp4a dp2a shf", 3, "ftz lo hi l clamp"},
    Computation{"bfi lop3", 4, ""},
    Computation{"prmt", 3, "f4e b4e rc8 ecl ecr rc16"},
    Computation{"testp", 1, "finite infinite number notanumber normal subnormal"},
    Computation{"cvt", 1, "rn rz rm rp rna rni rzi rmi rpi ftz sat satfinite relu"},
    Computation{"set setp", 2, comparisons},
};

int width_of(std::string_view type) {
  const std::string_view digits =
      type.substr(std::min(type.find_first_of("12348", 0), type.size()));
  if (type.starts_with('e')) return type.ends_with("x2") ? 16 : 8;
  if (type.ends_with("x2")) return 32;
  return static_cast<int>(parse_integer(type.ends_with("64") ? "64" : digits).value_or(1));
}

class Lowering {
 public:
  Lowering(const Statement& instruction, const Registers& registers)
      : instruction_(instruction), registers_(registers), opcode_(instruction.words.front()) {
    for (std::size_t at = 1; at < instruction.words.size(); ++at) {
      const std::string& word = instruction.words[at];
      (is_listed(word, ptx_types) ? types_ : unread_).push_back(word);
    }
  }

  std::string run() && {
    using Family = std::string (Lowering::*)();
    static const std::map<std::string_view, Family> families = {
        {"mov", &Lowering::move},
        {"ld", &Lowering::load},
        {"ldu", &Lowering::load},
        {"st", &Lowering::store},
        {"atom", &Lowering::atomic},
        {"red", &Lowering::atomic},
        {"cvta", &Lowering::convert_address},
        {"isspacep", &Lowering::test_address},
        {"shfl", &Lowering::shuffle},
        {"vote", &Lowering::vote},
        {"match", &Lowering::match},
        {"redux", &Lowering::reduce},
        {"bar", &Lowering::barrier},
        {"barrier", &Lowering::barrier},
        {"membar", &Lowering::fence},
        {"fence", &Lowering::fence},
        {"cp", &Lowering::copy},
        {"mbarrier", &Lowering::memory_barrier},
        {"ldmatrix", &Lowering::load_matrix},
        {"mma", &Lowering::multiply}};
    const auto family = families.find(opcode_);
    std::string code = family != families.end() ? (this->*family->second)() : other();
    require(unread_.empty());
    return code;
  }

 private:
  void require(bool condition) const {
    if (!condition) throw Unsupported(instruction_.name);
  }

  // Takes the words of the instruction's name that are in the list, and returns the first.
  std::string take(std::string_view list) {
    const auto wanted = [&](const std::string& word) { return is_listed(word, list); };
    const auto found = std::ranges::find_if(unread_, wanted);
    std::string word = found != unread_.end() ? *found : "";
    std::erase_if(unread_, wanted);
    return word;
  }
  bool has(std::string_view list) { return !take(list).empty(); }

  // Returns whether one of them adds an operand, the cache's policy.
  bool take_cache_hints() {
    const bool has_policy = has("L2::cache_hint");
    take("nc ca cg cs lu cv wb wt");
    std::erase_if(unread_, [](const std::string& word) {
      return starts_with_one_of(word, {"L1::", "L2::"});
    });
    return has_policy;
  }

  [[nodiscard]] const std::string& type(std::size_t index = 0) const {
    require(index < types_.size());
    return types_[index];
  }

  [[nodiscard]] std::size_t count() const { return instruction_.operands.size(); }
  [[nodiscard]] const Operand& operand(std::size_t index) const {
    require(index < count());
    return instruction_.operands[index];
  }

  [[nodiscard]] std::string source(std::size_t index) const {
    require(operand(index).parts.size() == 1 && operand(index).kind != Operand::Kind::address);
    return registers_.read(operand(index).parts[0], types_.empty() ? "" : types_.back());
  }

  [[nodiscard]] std::string result(std::string_view value) const {
    require(operand(0).parts.size() == 1 && operand(0).kind != Operand::Kind::address);
    return registers_.write(operand(0).parts[0], value);
  }

  // For a destination `d` or `d|p`.
  [[nodiscard]] std::string results(std::string_view value, std::string_view first,
                                    std::string_view second) const {
    std::string code = fmt::format("const Bits both = {};", value);
    code += registers_.write(operand(0).parts[0], first);
    if (operand(0).kind == Operand::Kind::pair)
      code += registers_.write(operand(0).parts[1], second);
    return code;
  }

  // Gives each register of the destination its element of the array `parts`.
  [[nodiscard]] std::string results_from_parts(std::size_t expected) const {
    require(operand(0).parts.size() == expected);
    std::string code;
    for (std::size_t at = 0; at < expected; ++at)
      code += registers_.write(operand(0).parts[at], fmt::format("Bits(parts[{}])", at));
    return code;
  }

  bool is_shared() { return has("shared shared::cta"); }

  [[nodiscard]] std::string address(std::size_t index, bool in_shared,
                                    std::string_view size) const {
    require(operand(index).kind == Operand::Kind::address);
    return fmt::format("::sonde_cpu_ptx_address({}, {}, {})",
                       registers_.read(operand(index).parts[0]), in_shared, size);
  }

  std::string form(std::string_view opcode, std::string_view allowed) {
    std::string modifiers = "0";
    for (const std::string& word : unread_) {
      if (is_listed(word, allowed)) modifiers += fmt::format(" | 1ULL << m_{}", word);
    }
    take(allowed);
    require(types_.size() <= 2);
    return fmt::format("Form{{op_{}, t_{}, t_{}, {}}}", opcode, type(), types_.back(), modifiers);
  }

  std::string other() {
    if (opcode_ == "bra" && (take("uni"), count() == 1))
      return fmt::format("goto {};", Registers::variable(operand(0).parts[0][0]));
    if (opcode_ == "trap" || opcode_ == "brkpt") return fmt::format("::__{}();", opcode_);
    if (opcode_ == "nanosleep") return "::sonde_cpu_poll();";
    if (opcode_ == "activemask") return result("::__activemask()");
    if (opcode_ == "movmatrix" && (take("sync aligned"), has("trans") && has("m8n8")))
      return result(fmt::format("::sonde_cpu_ptx_transpose({})", source(1)));
    if (opcode_ == "cvt" && has("pack")) return pack();
    // Hints to caches and profilers.
    if (is_listed(opcode_, "prefetch prefetchu applypriority discard pmevent createpolicy")) {
      unread_.clear();
      return opcode_ == "createpolicy" ? result("0") : "";
    }
    return compute();
  }

  // Saturates two integers, and puts them below what is kept of a third.
  std::string pack() {
    std::string to = take("u2 s2");
    if (to.empty()) to = type();
    const int width = width_of(to);
    require(has("sat") && width <= 16 && count() == (width == 16 ? 3 : 4));
    return result(fmt::format("pack({}, {}, {}, {}, {})", width, to[0] == 's', source(1), source(2),
                              width == 16 ? "0" : source(3)));
  }

  std::string compute() {
    const auto* row = std::ranges::find_if(
        computations, [&](const Computation& one) { return is_listed(opcode_, one.names); });
    require(row != computations.end());
    const bool has_third = opcode_.starts_with("set") && count() == 4;
    const bool packs = opcode_ == "cvt" && type().ends_with("x2") && types_.back() == "f32";
    require(count() == 1 + row->sources + (has_third || packs ? 1 : 0));
    take(without_effect);
    std::string call = "::sonde_cpu_ptx_compute(" + form(opcode_, row->modifiers);
    for (std::size_t index = 1; index < count(); ++index) call += ", " + source(index);
    call += ')';
    return opcode_ == "setp" ? results(call, "both & 1", "both >> 1") : result(call);
  }

  // Also packs a vector into one register, or unpacks it.
  std::string move() {
    require(count() == 2);
    const std::vector<Expression>& to = operand(0).parts;
    const std::vector<Expression>& from = operand(1).parts;
    const auto step = static_cast<std::size_t>(width_of(type())) / (to.size() * from.size());
    require(step > 0 && (to.size() == 1 || from.size() == 1));
    const std::string mask = fmt::format("{:#x}ULL", ~0ULL >> (64 - step));
    std::string code = "const Bits whole = 0";
    for (std::size_t at = 0; at < from.size(); ++at) {
      const std::string part = registers_.read(from[at], type());
      code +=
          to.size() > 1 ? " | " + part : fmt::format(" | ({} & {}) << {}", part, mask, at * step);
    }
    code += ';';
    if (to.size() == 1) return code + result("whole");
    for (std::size_t at = 0; at < to.size(); ++at)
      code += registers_.write(to[at], fmt::format("whole >> {} & {}", at * step, mask));
    return code;
  }

  // Declares `at`, which points to the elements of a load or a store.
  std::string elements(std::size_t address_index, std::size_t size, bool is_synchronised) {
    const std::string vector = take("v2 v4");
    const bool has_policy = take_cache_hints();
    take("global local const weak cta gpu sys");
    require(count() == (has_policy ? 3 : 2) && width_of(type()) >= 8 &&
            size == (vector.empty() ? 1 : static_cast<std::size_t>(vector[1] - '0')));
    return fmt::format(
        "auto* const at = static_cast<{}Integer<{}, {}>*>({});", is_synchronised ? "volatile " : "",
        width_of(type()), type()[0] == 's',
        address(address_index, is_shared(),
                std::to_string(size) + " * " + std::to_string(width_of(type()) / 8)));
  }

  std::string load() {
    const bool is_synchronised = has("volatile relaxed acquire mmio");
    // These loads go past the nearest cache, which is how kernels wait for a flag.
    std::string code = is_synchronised || has("cg cv") ? "::sonde_cpu_poll();" : "";
    const std::size_t size = operand(0).parts.size();
    code += elements(1, size, is_synchronised);
    for (std::size_t at = 0; at < size; ++at)
      code += registers_.write(operand(0).parts[at], fmt::format("Bits(at[{}])", at));
    return code;
  }

  std::string store() {
    const bool releases = has("release");
    std::string code = releases ? fence() : "";
    const std::size_t size = operand(1).parts.size();
    code += elements(0, size, has("volatile relaxed mmio") || releases);
    for (std::size_t at = 0; at < size; ++at) {
      code += fmt::format("at[{}] = Integer<{}, {}>({});", at, width_of(type()), type()[0] == 's',
                          registers_.read(operand(1).parts[at], type()));
    }
    return code;
  }

  std::string atomic() {
    static const std::map<std::string, std::string_view> functions = {
        {"add", "Add"}, {"inc", "Inc"}, {"dec", "Dec"}, {"min", "Min"}, {"max", "Max"},
        {"and", "And"}, {"or", "Or"},   {"xor", "Xor"}, {"cas", "CAS"}, {"exch", "Exch"}};
    const std::string operation = take("add inc dec min max and or xor cas exch");
    const bool is_block = has("cta");
    const std::string fence = is_block ? "::__threadfence_block();" : "::__threadfence();";
    const bool is_both = has("acq_rel");
    const std::string before = has("release") || is_both ? fence : "";
    const std::string after = has("acquire") || is_both ? fence : "";
    const bool has_policy = take_cache_hints();
    take("global relaxed gpu sys noftz");
    const std::size_t first = opcode_ == "atom" ? 1 : 0;
    const std::size_t values = operation == "cas" ? 2 : 1;
    const int width = width_of(type());
    require(!operation.empty() && width >= 16 && count() == first + 1 + values + has_policy);
    const std::string pointer = address(first, is_shared(), std::to_string(width / 8));
    const char* const scope = is_block ? "_block" : "";

    std::string call;
    if (contains(type(), "f16")) {
      require(operation == "add");
      call = fmt::format("atomic_add{}(static_cast<Integer<{}, false>*>({}), t_{}, {})", scope,
                         width, pointer, type(), source(first + 1));
    } else {
      const bool is_signed = type()[0] == 's' && (operation == "min" || operation == "max");
      std::string element = fmt::format("Integer<{}, {}>", width, is_signed);
      if (type()[0] == 'f') element = width == 32 ? "float" : "double";
      call = fmt::format("bits_of(::atomic{}{}(static_cast<{}*>({})", functions.at(operation),
                         scope, element, pointer);
      for (std::size_t at = 1; at <= values; ++at)
        call += fmt::format(", value_of<{}>({})", element, source(first + at));
      call += "))";
    }
    return before + (opcode_ == "atom" ? result(call) : call + ';') + after;
  }

  std::string convert_address() {
    const bool to_space = has("to");
    if (has("global local const")) return result(source(1));
    require(is_shared());
    if (to_space) return result(fmt::format("::sonde_cpu_ptx_shared_offset({})", source(1)));
    return result(fmt::format("Bits(::sonde_cpu_ptx_address({}, true, 1))", source(1)));
  }

  std::string test_address() {
    const std::string space = is_shared() ? "shared" : take("global local");
    require(!space.empty());
    return result(fmt::format("::sonde_cpu_ptx_space({}) == in_{}", source(1), space));
  }

  std::string shuffle() {
    require(has("sync") && count() == 5);
    take("idx");
    return results(
        fmt::format("::sonde_cpu_ptx_shuffle({}, {}, {}, {}, {})", form("shfl", "up down bfly"),
                    source(1), source(2), source(3), source(4)),
        "both & 0xffffffff", "both >> 32");
  }

  std::string vote() {
    const std::string mode = take("all any uni ballot");
    require(has("sync") && !mode.empty());
    return result(fmt::format("::__{}_sync(unsigned({}), int({}))", mode, source(2), source(1)));
  }

  std::string match() {
    require(has("sync"));
    const std::string arguments =
        fmt::format("unsigned({}), Integer<{}, false>({})", source(2), width_of(type()), source(1));
    if (has("any")) return result(fmt::format("::__match_any_sync({})", arguments));
    require(has("all"));
    return "int are_equal;" + results(fmt::format("::__match_all_sync({}, &are_equal)", arguments),
                                      "both", "are_equal");
  }

  std::string reduce() {
    const std::string operation = take("add min max and or xor");
    require(has("sync") && !operation.empty() && is_listed(type(), "b32 u32 s32"));
    return result(fmt::format("::__reduce_{}_sync(unsigned({}), Integer<32, {}>({}))", operation,
                              source(2), type() == "s32", source(1)));
  }

  std::string barrier() {
    take("cta aligned");
    if (has("warp") && has("sync")) return fmt::format("::__syncwarp(unsigned({}));", source(0));
    const std::string mode = take("sync arrive red");
    const std::size_t first = mode == "red" ? 1 : 0;
    const bool has_size = count() == 2 + 2 * first;
    require(!mode.empty() && (has_size || (mode != "arrive" && count() == 1 + 2 * first)));
    const std::string reduction = take("popc and or");
    std::string vote = mode == "red" ? source(count() - 1) : "0";
    if (reduction == "and") vote = "!" + vote;
    const std::string call =
        fmt::format("::sonde_cpu_named_barrier(unsigned({}), unsigned({}), {}, {} != 0)",
                    source(first), has_size ? source(first + 1) : "0", mode != "arrive", vote);
    if (mode != "red") return call + ';';
    return result(call + (reduction == "popc" ? "" : reduction == "or" ? " != 0" : " == 0"));
  }

  std::string fence() {
    take("sc acq_rel");
    if (has("cta")) return "::__threadfence_block();";
    require(has("gl gpu sys"));
    return "::__threadfence();";
  }

  std::string copy() {
    require(has("async"));
    if (has("commit_group")) return "::sonde_cpu_commit_copies();";
    if (has("wait_all")) return "::sonde_cpu::finish_copies(-1);";
    if (has("wait_group")) return fmt::format("::sonde_cpu::finish_copies(int({}));", source(0));
    if (has("mbarrier") && has("arrive")) {
      return fmt::format(
          "::sonde_cpu::finish_copies(-1); "
          "static_cast<::sonde_cpu::PhaseBarrier*>({})->arrive({:d});",
          address(0, is_shared(), "8"), has("noinc"));
    }
    const std::size_t given = count() - (take_cache_hints() ? 1 : 0);
    require(is_shared() && has("global") && (given == 3 || given == 4));
    // The fourth operand is how much to read, or a predicate that says to read nothing.
    std::string read = source(given - 1);
    if (given == 4 && registers_.is_predicate(operand(3).parts[0].back()))
      read = fmt::format("{} ? 0 : {}", read, source(2));
    return fmt::format(
        "const unsigned size = unsigned({}), read = unsigned({});"
        "::sonde_cpu::start_copy({}, {}, size, read);",
        source(2), read, address(0, true, "size"), address(1, false, "(read == 0 ? 1 : size)"));
  }

  std::string memory_barrier() {
    const std::string action = take("init inval arrive arrive_drop test_wait pending_count");
    take("noComplete release acquire cta");
    if (action == "pending_count")
      return result(fmt::format("::sonde_cpu::PhaseBarrier::pending({})", source(1)));
    const std::size_t first = action == "init" || action == "inval" ? 0 : 1;
    const std::string object = fmt::format("static_cast<::sonde_cpu::PhaseBarrier*>({})",
                                           address(first, is_shared(), "8"));
    if (action == "inval") return fmt::format("(void){};", object);
    if (action == "init") return fmt::format("{}->start(unsigned({}));", object, source(1));
    if (action == "test_wait") {
      return result(fmt::format("{}->has_passed({}{})", object, source(2),
                                has("parity") ? " & 1" : " >> 63"));
    }
    require(!action.empty());
    return result(fmt::format("{}->arrive(unsigned({}), {})", object,
                              count() == 3 ? source(2) : "1", action == "arrive_drop"));
  }

  std::string load_matrix() {
    take("sync aligned");
    const std::string matrices = take("x1 x2 x4");
    require(has("m8n8") && !matrices.empty() && type() == "b16" &&
            operand(1).kind == Operand::Kind::address);
    return fmt::format("unsigned parts[{0}]; load_matrices(parts, {0}, {1}, {2}, {3});",
                       matrices[1], registers_.read(operand(1).parts[0]), is_shared(),
                       has("trans")) +
           results_from_parts(matrices[1] - '0');
  }

  std::string multiply() {
    take("sync aligned");
    const std::string shape = take(
        "m8n8k4 m8n8k16 m8n8k32 m8n8k128 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m16n8k128 "
        "m16n8k256");
    require(!shape.empty() && types_.size() == 4 && count() == 4);
    if (shape == "m8n8k4" && type() != "f64") return multiply_in_eights();
    require(contains(instruction_.name, ".row.col."));
    take("row col popc rn");
    const std::size_t m = shape[1] == '8' ? 8 : 16;
    const auto k =
        static_cast<std::size_t>(parse_integer(shape.substr(shape.find('k') + 1)).value_or(0));
    const int word = type() == "f64" ? 64 : 32;
    const auto registers = [&](std::size_t index, std::size_t elements) {
      return elements * width_of(type(index)) / 32 / word;
    };
    std::string code =
        fmt::format("using Word = Integer<{}, false>; Word parts[{}];", word, registers(0, m * 8));
    for (const auto& [index, elements] : {std::pair(1, m * k), {2, k * 8}, {3, m * 8}}) {
      require(operand(index).parts.size() == registers(index, elements));
      code += fmt::format("const Word given{}[] = {{", index);
      for (const Expression& part : operand(index).parts)
        code += fmt::format("Word({}),", registers_.read(part, type(index)));
      code += "};";
    }
    const std::string mode = take("satfinite xor and");
    code += fmt::format(
        "::sonde_cpu_ptx_multiply({{{}, 8, {}, t_{}, t_{}, t_{}, t_{}, m_{}}}, parts, given1, "
        "given2,"
        " given3);",
        m, k, type(0), type(1), type(2), type(3), mode.empty() ? "rn" : mode);
    return code + results_from_parts(registers(0, m * 8));
  }

  // Volta's shape for halves, which has four products in each warp.
  std::string multiply_in_eights() {
    const std::string_view name = instruction_.name;
    const bool is_a_by_rows = contains(name, ".row.row") || contains(name, ".row.col");
    const bool is_b_by_rows = contains(name, ".row.row") || contains(name, ".col.row");
    const auto words = [&](std::size_t index) -> std::size_t {
      return type(index) == "f32" ? 8 : 4;
    };
    require(has("row col") && type(1) == "f16" && type(2) == "f16");
    std::string code = "unsigned parts[8];";
    for (std::size_t index = 1; index <= 3; ++index) {
      require(operand(index).parts.size() == (index == 3 ? words(3) : 2));
      code += fmt::format("const unsigned given{}[] = {{", index);
      for (const Expression& part : operand(index).parts)
        code += fmt::format("unsigned({}),", registers_.read(part, type(index)));
      code += "};";
    }
    return code +
           fmt::format("multiply_in_eights(parts, t_{}, given1, {}, given2, {}, given3, t_{});",
                       type(0), is_a_by_rows, is_b_by_rows, type(3)) +
           results_from_parts(words(0));
  }

  const Statement& instruction_;
  const Registers& registers_;
  const std::string& opcode_;
  std::vector<std::string> types_;
  std::vector<std::string> unread_;  // the other words of its name, until each is understood
};

}  // namespace

std::string lower(const Statement& instruction, const Registers& registers) {
  const std::string code = fmt::format("{{ {} }}", Lowering(instruction, registers).run());
  return instruction.guard.empty()
             ? code
             : fmt::format("if ({}) {}", registers.read(instruction.guard), code);
}

}  // namespace sonde::cc::ptx
