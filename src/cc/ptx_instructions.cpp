#include "cc/ptx_instructions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "cc/ptx_reader.h"

namespace sonde::cc::ptx {
namespace {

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

class Lowering : InstructionReader {
 public:
  using InstructionReader::InstructionReader;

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
        {"mbarrier", &Lowering::memory_barrier}};
    const auto family = families.find(opcode_);
    return finished(family != families.end() ? (this->*family->second)() : other());
  }

 private:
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
    if (opcode_ == "exit") return "::sonde_cpu_exit_thread();";
    if (opcode_ == "call") return call();
    // These let launches overlap, and here none do.
    if (opcode_ == "griddepcontrol" && has("wait launch_dependents")) return "";
    if (opcode_ == "cvt" && has("pack")) return pack();
    // Hints to caches and profilers.
    if (is_listed(opcode_, "prefetch prefetchu applypriority discard pmevent createpolicy")) {
      unread_.clear();
      return opcode_ == "createpolicy" ? result("0") : "";
    }
    return compute();
  }

  // `call (result), function, (arguments)`, where either list may be left out.
  std::string call() {
    take("uni");
    const std::size_t name = operand(0).kind == Operand::Kind::vector ? 1 : 0;
    require(operand(name).kind == Operand::Kind::plain);
    const Expression& function = operand(name).parts[0];
    require(count() <= name + 2 && function.size() == 1 &&
            std::ranges::all_of(function[0], is_in_word));
    std::string code = "call(&::" + function[0];
    for (std::size_t at = 0; count() == name + 2 && at < operand(name + 1).parts.size(); ++at)
      code += ", " + registers_.read(operand(name + 1).parts[at]);
    return name == 1 ? result(fmt::format("bits_of({}))", code)) : code + ");";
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
};

std::string lower_unguarded(const Statement& instruction, const Registers& registers) {
  const std::string& opcode = instruction.words.front();
  if (is_listed(opcode, "ldmatrix movmatrix mma wmma")) return lower_matrix(instruction, registers);
  if (is_listed(opcode, "tex tld4 suld sust")) return lower_texture(instruction, registers);
  if (opcode.starts_with('v') && opcode != "vote") return lower_video(instruction, registers);
  return Lowering(instruction, registers).run();
}

}  // namespace

std::string lower(const Statement& instruction, const Registers& registers) {
  const std::string code = fmt::format("{{ {} }}", lower_unguarded(instruction, registers));
  return instruction.guard.empty()
             ? code
             : fmt::format("if ({}) {}", registers.read(instruction.guard), code);
}

}  // namespace sonde::cc::ptx
