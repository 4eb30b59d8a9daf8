#include "cc/assembly.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cc/instruction.h"
#include "cc/tokens.h"
#include "runtime/cpu/debug_abi.h"
#include "runtime/cpu/module_abi.h"

namespace sonde::cc {
namespace {

namespace module_abi = sonde_cpu::module_abi;
using module_abi::Access;

// Instructions, not bytes: the assembler gives a line-table row to the next instruction.
constexpr std::string_view pad = "\t{disp8} nopl 0(%rax,%rax,1)\n\tnop\n";
constexpr std::string_view glue_header = "/sonde_cpu/launch.h\"";
constexpr std::int64_t margin_step = 1024;
constexpr std::int64_t widest_margin = 16 * margin_step;

// One copy in each linked module.
std::string shared_function(std::string_view name, std::string_view body) {
  return fmt::format(
      "\t.section .text.{0},\"axGR\",@progbits,{0},comdat\n\t.weak {0}\n\t.hidden {0}\n\t.type "
      "{0}, @function\n"
      "{0}:\n\t.cfi_startproc\n{1}\t.cfi_endproc\n\t.size {0}, .-{0}\n",
      name, body);
}

std::string stub(std::string_view name, std::string_view hook) {
  return shared_function(name, fmt::format("\tjmp *{}@GOTPCREL(%rip)\n", hook));
}

// Tells the runtime of the module's tables before its constructors run, and again at its end.
std::string module_registration() {
  std::string text = stub("sonde_cpu_check_stub", "sonde_cpu_check_hook");
  std::string fields;
  for (const std::string_view table : {"sonde_cpu_points", "sonde_cpu_variables"}) {
    text += fmt::format("\t.section {0},\"a\"\n\t.hidden __start_{0}, __stop_{0}\n", table);
    fields += fmt::format("\t.long __start_{0} - ., __stop_{0} - .\n", table);
  }
  // An entry that names nothing, so that neither table is ever empty and dropped.
  text +=
      "\t.section sonde_cpu_points,\"a\"\n\t.p2align 2\n\t.zero 12\n\t.section "
      "sonde_cpu_variables,\"a\"\n\t.p2align 3\n\t.zero 24\n";
  text +=
      "\t.section .rodata.sonde_cpu_module,\"aG\",@progbits,sonde_cpu_module,comdat\n\t.weak "
      "sonde_cpu_module\n\t.hidden sonde_cpu_module\n\t.p2align 2\nsonde_cpu_module:\n" +
      fields + "\t.long sonde_cpu_check_stub - .\n";
  for (const auto& [list, action] :
       {std::pair("init_array", "add"), std::pair("fini_array", "remove")}) {
    const std::string name = fmt::format("sonde_cpu_{}_this_module", action);
    text += shared_function(
        name,
        fmt::format(
            "\tleaq sonde_cpu_module(%rip), %rdi\n\tjmp *sonde_cpu_{}_module@GOTPCREL(%rip)\n",
            action));
    text += fmt::format(
        "\t.section .{0}.00101,\"awG\",@{0},{1},comdat\n\t.p2align 3\n\t.quad {1}\n", list, name);
  }
  return text;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; (at = line.find_first_not_of(" \t,", at)) != std::string_view::npos;
       at += words.back().size()) {
    words.push_back(line.substr(at, line.find_first_of(" \t,", at) - at));
  }
  return words;
}

bool is_data(std::string_view directive) {
  return directive == ".zero" || directive == ".byte" || directive == ".value" ||
         directive == ".long" || directive == ".quad" || directive == ".string" ||
         directive == ".ascii";
}

class Annotator {
 public:
  explicit Annotator(const AssemblyPlan& plan) : plan_(plan), lockstep_(plan.lockstep_lines) {}

  std::string run(std::string_view assembly) && {
    out_.reserve(2 * assembly.size());
    const std::vector<std::string_view> lines = split(assembly, '\n');
    // Glue may come before the first mention of its header.
    const auto glue = std::ranges::find_if(lines, [](std::string_view line) {
      return line.starts_with("\t.file ") && line.ends_with(glue_header);
    });
    if (glue != lines.end()) glue_file_ = *glue;
    for (const std::string_view line : lines) {
      if (!read(line)) continue;
      out_.append(line) += '\n';
      out_ += std::exchange(after_, {});
    }
    out_ += tables_;
    if (plan_.pads) out_ += stub(sonde_cpu::abi::site_stub_symbol, "sonde_cpu_site_hook");
    if (plan_.checks) out_ += module_registration();
    return std::move(out_);
  }

 private:
  // Returns whether to keep the line.
  bool read(std::string_view line) {
    if (line == "#APP" || line == "#NO_APP") in_inline_assembly_ = line == "#APP";
    if (line.starts_with('#')) {
      read_rtl(line);
      return !(plan_.lockstep || plan_.checks) || in_inline_assembly_;
    }
    if (line.starts_with("\t.")) return read_directive(line);
    if (line.starts_with('\t') && line.size() > 1) read_instruction(line);
    return true;
  }

  // -dP describes each instruction before it, and a memory operand as `(mem ... [2 *p+0 S8 A128])`:
  // the offset into the object, the size in bytes, and the alignment in bits.
  void read_rtl(std::string_view line) {
    if (line.starts_with("#(")) {
      is_volatile_ = false;
      log_alignment_.reset();
    }
    is_volatile_ = is_volatile_ || contains(line, "(mem/v");
    for (std::size_t end = 0; (end = line.find("])", end + 1)) != std::string_view::npos;) {
      const std::size_t mark = line.rfind(" A", end);
      if (mark == std::string_view::npos) continue;
      const auto bits = parse_integer(line.substr(mark + 2, end - mark - 2));
      if (!bits || *bits < 8) continue;
      const std::string_view object = line.substr(0, line.rfind(" S", mark));
      const bool is_start = object.ends_with("+0") || object.ends_with(' ');
      const int log = is_start ? std::countr_zero(static_cast<std::uint64_t>(*bits / 8)) : 0;
      log_alignment_ = std::min(log_alignment_.value_or(log), log);
    }
  }

  bool read_directive(std::string_view line) {
    const std::string_view directive = line.substr(1, line.find_first_of(" \t", 1) - 1);
    if (is_data(directive)) return true;
    out_ += std::exchange(after_data_, {});
    if (directive == ".loc") return read_row(line);
    if (directive == ".file") read_file_name(line);
    if (directive == ".cfi_endproc") needs_pad_ = false;
    if (directive == ".section" || directive == ".bss" || directive == ".data")
      is_thread_local_ = contains(line, ".tbss");
    if (directive == ".type" && line.ends_with("@function"))
      in_glue_ = contains(line, "9sonde_cpu") && contains(line, "4Glue");
    if (plan_.checks && (directive == ".size" || directive == ".comm"))
      return read_variable(words_of(line));
    return true;
  }

  void read_file_name(std::string_view line) {
    const std::optional<std::int64_t> number = parse_integer(words_of(line).at(1));
    if (!number || *number == 0) return;
    const std::string_view quoted = line.substr(line.find('"'));
    const std::string name = unquote(quoted);
    if (!plan_.user_files.contains(name)) return;
    user_files_.insert(*number);
    lockstep_.name_file(*number, name);
    if (plan_.checks)
      tables_ +=
          fmt::format("\t.section .rodata\n.Lsonde_file_{}:\n\t.string {}\n", *number, quoted);
  }

  bool read_row(std::string_view line) {
    const std::vector<std::string_view> words = words_of(line);
    const auto flag = std::ranges::find(words, "is_stmt");
    if (flag != words.end() && flag + 1 != words.end()) is_statement_ = flag[1] == "1";
    file_ = parse_integer(words.at(1)).value_or(0);
    line_ = words.at(2);
    needs_pad_ = plan_.pads && !in_glue_ && (needs_pad_ || is_statement_);
    if (!in_glue_ || !user_files_.contains(file_) || glue_file_.empty()) return true;
    // Kernel threads run through the lambda that a launch became, but must not stop on its line.
    out_ += fmt::format("{}\n\t.loc {} 1{}\n", glue_file_, words_of(glue_file_).at(1),
                        line.substr(line_.data() + line_.size() - line.data()));
    return false;
  }

  void read_instruction(std::string_view line) {
    if (std::exchange(needs_pad_, false)) out_ += pad;
    if (in_glue_ || in_inline_assembly_ || (!plan_.checks && !is_volatile_)) return;
    const Instruction instruction(line);
    if (!is_volatile_) out_ += lockstep_.before(instruction, file_, line_);
    if (plan_.checks && instruction.is_call() && user_files_.contains(file_)) after_ = point(false);
    for (const Instruction::MemoryUse& use : instruction.memory_uses()) annotate(use);
  }

  void annotate(const Instruction::MemoryUse& use) {
    if (contains(use.operand, "(%rsp") || (plan_.checks && contains(use.operand, "(%rbp"))) return;
    if (plan_.lockstep && is_volatile_ && use.access != Access::atomic)
      out_ += "\tcall *sonde_cpu_volatile_hook@GOTPCREL(%rip)\n";
    // What is left out here is at a fixed place, or is threadIdx and its kin.
    if (!plan_.checks || contains(use.operand, "(%rip") || use.operand.starts_with("%fs:")) return;
    if (!use.operand.empty()) out_ += fmt::format("\tleaq {}, %r11\n", use.operand);
    out_ += check(use.access, use.log_size);
    if (use.access != Access::read && use.access != Access::atomic)
      after_ += check(Access::after_write, 0);
  }

  std::string check(Access access, int log_size) {
    const int code = static_cast<int>(access) << module_abi::access_shift | log_size |
                     (is_volatile_ && access != Access::atomic ? module_abi::volatile_bit : 0);
    const std::uint32_t tail = static_cast<std::uint32_t>(code) << 24 |
                               module_abi::encode_alignment(log_alignment_.value_or(0)) << 16 |
                               0x1f0f;
    return fmt::format("\t{{disp32}} nopw {}(%rax,%rax,1)\n", static_cast<std::int32_t>(tail)) +
           point(true);
  }

  // The `?` puts the entry in its function's group, so that the linker keeps or drops both.
  std::string point(bool is_check) {
    const bool is_users = user_files_.contains(file_);
    return fmt::format(
        ".Lsonde_{0}:\n\t.pushsection sonde_cpu_points,\"a?\"\n\t.p2align 2\n\t.long .Lsonde_{0} - "
        ".{1}, {2}, {3} + {4}\n\t.popsection\n",
        ++labels_, is_check ? fmt::format(" - {}", module_abi::check_tail_size) : "",
        is_users ? fmt::format(".Lsonde_file_{} - .", file_) : "0", is_users ? line_ : "0",
        is_check ? "0x80000000" : "0");
  }

  // The listed variable that a symbol is, if any. A mangled name holds it as its last long word.
  [[nodiscard]] std::optional<std::string> variable_named(std::string_view symbol) const {
    if (symbol.starts_with("_ZG") || symbol.starts_with("_ZT")) return std::nullopt;
    for (const std::string& name : plan_.variables) {
      const std::string mangled = fmt::format("{}{}", name.size(), name);
      const std::size_t at = symbol.rfind(mangled);
      const bool is_last =
          at != std::string_view::npos &&
          symbol.find_first_not_of("E_0123456789", at + mangled.size()) == std::string_view::npos;
      if (symbol == name || (symbol.starts_with("_Z") && is_last)) return name;
    }
    return std::nullopt;
  }

  // `.size symbol, bytes` comes before an object's label; `.comm symbol, bytes, alignment` is one.
  bool read_variable(const std::vector<std::string_view>& words) {
    const std::string_view symbol = words.at(1);
    const std::optional<std::int64_t> size = parse_integer(words.at(2));
    const std::optional<std::string> name = size ? variable_named(symbol) : std::nullopt;
    if (!size || !name) return true;
    const bool is_common = words[0] == ".comm";
    const bool is_shared = is_thread_local_ && !is_common;
    const std::int64_t margin = std::min((*size / margin_step + 1) * margin_step, widest_margin);

    const std::string locate =
        is_shared ? fmt::format(
                        "\tpushq %rax\n\t.cfi_def_cfa_offset 16\n\tdata16 leaq {}@tlsgd(%rip), "
                        "%rdi\n\t.value 0x6666\n\trex64\n"
                        "\tcall __tls_get_addr@PLT\n\tpopq %rdx\n\t.cfi_def_cfa_offset 8\n",
                        symbol)
                  : fmt::format("\tmovq {}@GOTPCREL(%rip), %rax\n", symbol);
    tables_ += fmt::format(
        "\t.text\n.Lsonde_{0}:\n\t.cfi_startproc\n{1}\tret\n\t.cfi_endproc\n\t.section "
        ".rodata\n.Lsonde_name_{0}:\n\t.string \"{2}\"\n"
        "\t.section sonde_cpu_variables,\"a\"\n\t.p2align 3\n\t.long .Lsonde_{0} - ., "
        ".Lsonde_name_{0} - ., {3}, {4:d}\n\t.quad {5}\n",
        ++labels_, locate, *name, margin, is_shared, *size);
    if (is_common) {
      tables_ += fmt::format(
          "\t.bss\n\t.balign {3}\n\t.zero {1}\n\t.type {0}, @object\n\t.size {0}, "
          "{2}\n{0}:\n\t.zero {2} + {1}\n",
          symbol, margin, *size, words.at(3));
      return false;
    }
    out_ += after_data_ = fmt::format("\t.zero {}\n", margin);
    return true;
  }

  const AssemblyPlan& plan_;
  LockstepCalls lockstep_;
  std::string out_;
  std::string after_;       // follows the current line
  std::string after_data_;  // follows the current object
  std::string tables_;
  std::set<std::int64_t> user_files_;
  std::string_view glue_file_;  // its .file directive
  std::int64_t file_ = 0;
  std::string_view line_;
  std::optional<int> log_alignment_;
  int labels_ = 0;
  bool is_statement_ = true;
  bool needs_pad_ = false;
  bool in_glue_ = false;
  bool in_inline_assembly_ = false;
  bool is_volatile_ = false;
  bool is_thread_local_ = false;
};

}  // namespace

std::string annotate_assembly(std::string_view assembly, const AssemblyPlan& plan) {
  return Annotator(plan).run(assembly);
}

}  // namespace sonde::cc
