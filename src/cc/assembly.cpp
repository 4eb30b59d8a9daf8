#include "cc/assembly.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cc/check_sites.h"
#include "cc/instruction.h"
#include "cc/replay_marks.h"
#include "cc/rtl.h"
#include "cc/shared_reach.h"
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
  std::string text = stub("sonde_cpu_access_stub", "sonde_cpu_check_hook") +
                     stub("sonde_cpu_after_write_stub", "sonde_cpu_after_write_hook");
  std::string fields;
  for (const std::string_view table :
       {"sonde_cpu_points_2", "sonde_cpu_variables", "sonde_cpu_pads"}) {
    text += fmt::format("\t.section {0},\"a\"\n\t.hidden __start_{0}, __stop_{0}\n", table);
    fields += fmt::format("\t.long __start_{0} - ., __stop_{0} - .\n", table);
  }
  // An entry that names nothing, so that no table is ever empty and dropped.
  text +=
      "\t.section sonde_cpu_points_2,\"a\"\n\t.p2align 2\n\t.zero 24\n\t.section "
      "sonde_cpu_variables,\"a\"\n\t.p2align 3\n\t.zero 24\n"
      "\t.section sonde_cpu_pads,\"a\"\n\t.p2align 2\n\t.zero 8\n";
  text +=
      "\t.section .rodata.sonde_cpu_module_2,\"aG\",@progbits,sonde_cpu_module_2,comdat\n\t.weak "
      "sonde_cpu_module_2\n\t.hidden sonde_cpu_module_2\n\t.p2align 2\nsonde_cpu_module_2:\n" +
      fields + "\t.long sonde_cpu_access_stub - ., sonde_cpu_after_write_stub - ., " +
      sonde_cpu::abi::site_stub_symbol + " - .\n";
  for (const auto& [list, action] :
       {std::pair("init_array", "add"), std::pair("fini_array", "remove")}) {
    const std::string name = fmt::format("sonde_cpu_{}_this_module_2", action);
    text += shared_function(
        name,
        fmt::format(
            "\tleaq sonde_cpu_module_2(%rip), %rdi\n\tjmp *sonde_cpu_{}_module_2@GOTPCREL(%rip)\n",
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
    if (plan_.checks) checks_.emplace(lines);
    if (!plan_.lockstep_lines.empty() && !plan_.relocatable)
      without_shared_memory_ = functions_without_shared_memory(lines);
    for (rest_ = lines; !rest_.empty(); rest_ = rest_.subspan(1)) {
      const std::string_view line = rest_[0];
      if (!read(line)) continue;
      if (rewritten_) {
        out_ += *std::exchange(rewritten_, std::nullopt);
      } else {
        out_.append(line) += '\n';
      }
      out_ += std::exchange(after_, {});
    }
    out_ += tables_;
    if (plan_.pads || plan_.checks)
      out_ += stub(sonde_cpu::abi::site_stub_symbol, "sonde_cpu_site_hook");
    if (plan_.checks) out_ += module_registration();
    return std::move(out_);
  }

 private:
  // Returns whether to keep the line.
  bool read(std::string_view line) {
    if (line == "#APP" || line == "#NO_APP") in_inline_assembly_ = line == "#APP";
    if (line.starts_with('#')) {
      if (line.starts_with("#(")) rtl_ = line;
      if (line.starts_with("#  ") && !rtl_.empty()) rtl_ = {rtl_.begin(), line.end()};
      return !(plan_.lockstep || plan_.checks) || in_inline_assembly_ || line == "#NO_APP";
    }
    if (line.starts_with("\t.")) return read_directive(line);
    if (line.starts_with("\t\t")) return in_inline_assembly_;  // a comment of -dA
    if (Instruction::is_one(line)) read_instruction(line);
    if (line.starts_with(".LFB")) lockstep_.begin_function(rest_);
    if (line.starts_with(".L")) continues_row_ = false;
    if (checks_ && line.starts_with(".L")) read_label(line.substr(0, line.find(':')));
    return true;
  }

  void read_label(std::string_view label) {
    if (label.starts_with(".LFB")) {
      checks_->begin_function(function_, rest_);
      rows_ = 0;
    } else if (parse_integer(label.substr(2))) {
      checks_->end_prologue(out_);
      checks_->arrive(label);
      marks_.note_label(label, rest_);
    }
  }

  bool read_directive(std::string_view line) {
    const std::string_view directive = line.substr(1, line.find_first_of(" \t", 1) - 1);
    if (is_data(directive)) return true;
    out_ += std::exchange(after_data_, {});
    if (directive == ".loc") return read_row(line);
    if (directive == ".file") read_file_name(line);
    if (directive == ".cfi_endproc") needs_pad_ = false;
    if (directive == ".cfi_endproc" && checks_) {
      checks_->end_function(out_);
      out_ += marks_.end_function();
    }
    if (directive == ".section" || directive == ".bss" || directive == ".data")
      is_thread_local_ = contains(line, ".tbss");
    if (directive == ".type" && line.ends_with("@function")) {
      function_ = words_of(line).at(1);
      in_glue_ = is_glue(function_);
      may_reach_shared_memory_ = !without_shared_memory_.contains(function_);
    }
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
    // A row for each column would give a line several pads that always run together.
    if (continues_row_ && words.at(2) == line_ && parse_integer(words.at(1)) == file_ &&
        !contains(line, "is_stmt") && !contains(line, "view"))
      return false;
    // A function's first row is its prologue.
    if (checks_ && ++rows_ == 2) checks_->end_prologue(out_);
    continues_row_ = checks_ && rows_ >= 2;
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
    const bool is_users = user_files_.contains(file_);
    if (std::exchange(needs_pad_, false)) {
      // The first pad comes before the function has a frame.
      if (checks_ && rows_ > 1)
        out_ += marks_.label_pad(file_, is_users ? parse_integer(line_).value_or(0) : 0);
      out_ += pad;
    }
    if (in_inline_assembly_ || starts_with_one_of(line, {"\tj", "\tcall", "\tret"}))
      continues_row_ = false;
    // An optimised kernel may have been inlined into its glue, with its volatile accesses.
    const bool is_checked = checks_ && !in_glue_;
    if (in_inline_assembly_ || (!is_checked && !contains(rtl_, "(mem/v"))) return;
    const Instruction instruction(line);
    const std::string_view operand = instruction.memory_operand();
    const RtlMemory memory = operand.empty() ? RtlMemory() : read_rtl_memory(rtl_);
    const bool is_local = contains(operand, "(%rsp") || (checks_ && contains(operand, "(%rbp"));
    if (plan_.lockstep && memory.is_volatile && !is_local) {
      const auto uses = instruction.memory_uses();
      if (!uses.empty() && uses[0].access != Access::atomic &&
          (checks_ || !lockstep_.only_reads_between_barriers(rest_)))
        out_ += lockstep_.before_volatile(rest_);
    }
    // Only the code that fuses sums addresses memory through r11, and that memory is its own.
    if (!is_checked || contains(operand, "(%r11")) return;
    // A volatile access is held too: taking turns keeps lanes level only until one of them stops.
    if (may_reach_shared_memory_) out_ += lockstep_.before(instruction, rest_, file_, line_);
    const CheckSites::Source source = {file_, is_users ? line_ : ""};
    const auto added = checks_->check(instruction, memory, rest_, source, names_variable(operand));
    out_ += ReplayMarks::load_callee(instruction) + added.before;
    rewritten_ = marks_.rewrite(instruction, line);
    after_ = added.after;
    const unsigned int growth = is_users && rows_ < 2 ? ReplayMarks::frame_growth(instruction) : 0;
    if (growth != 0) after_ += checks_->new_frame(growth);
  }

  // Whether it is "counter(%rip)" or "4+table(%rip)", with a listed variable.
  [[nodiscard]] bool names_variable(std::string_view operand) const {
    if (!operand.ends_with("(%rip)") || contains(operand, "@")) return false;
    return std::ranges::any_of(
        split(operand.substr(0, operand.find('(')), '+'),
        [&](std::string_view part) { return variable_named(part).has_value(); });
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
  std::set<std::string_view> without_shared_memory_;
  std::string_view glue_file_;  // its .file directive
  std::int64_t file_ = 0;
  std::string_view line_;
  std::span<const std::string_view> rest_;  // from the current line on
  std::string_view rtl_;                    // the comment on the current instruction
  std::string_view function_;
  std::optional<CheckSites> checks_;
  ReplayMarks marks_;
  std::optional<std::string> rewritten_;  // stands for the current line
  int rows_ = 0;
  int labels_ = 0;
  bool is_statement_ = true;
  bool needs_pad_ = false;
  bool continues_row_ = false;  // no label, jump or call has come since the last row
  bool in_glue_ = false;
  bool may_reach_shared_memory_ = true;
  bool in_inline_assembly_ = false;
  bool is_thread_local_ = false;
};

}  // namespace

std::string annotate_assembly(std::string_view assembly, const AssemblyPlan& plan) {
  return Annotator(plan).run(assembly);
}

}  // namespace sonde::cc
