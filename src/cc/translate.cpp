#include "cc/translate.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.h"
#include "cc/asm_statements.h"
#include "cc/dynamic_shared.h"
#include "cc/edits.h"
#include "cc/launches.h"
#include "cc/linkage.h"
#include "cc/outline.h"
#include "cc/shifts.h"
#include "cc/tokens.h"

namespace sonde::cc {
namespace {

constexpr std::array<std::string_view, 12> maskless_operations = {
    "__activemask", "__all",  "__any",       "__ballot",  "__ballot64", "__match_all",
    "__match_any",  "__shfl", "__shfl_down", "__shfl_up", "__shfl_xor", "coalesced_threads"};

class Translator {
 public:
  Translator(std::string_view text, TranslationPlan plan)
      : tokens_(text), outline_(outline(tokens_)), edits_(tokens_), plan_(plan) {}

  Translation run() && {
    std::vector<std::size_t> inlining_switches;
    ShiftRewriter shifts(tokens_, edits_);
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_.is(at, "__sonde_cpu_may_inline__")) inlining_switches.push_back(at);
      if (tokens_.is_word(at)) translate_word(at);
      if (tokens_[at].kind == Token::Kind::directive) translate_directive(at);
      if (may_be_wide_shift(tokens_, at) && runs_on_device(at)) shifts.rewrite(at);
      if (plan_.checks) note_device_line(at);
    }
    if (!has_shared_memory_) result_.lockstep_lines.clear();
    // The compiler can't see that other threads run at a volatile access.
    const bool may_share_loop = !result_.needs_call_paths && !result_.needs_lockstep;
    for (const std::size_t at : inlining_switches)
      edits_.replace(at, may_share_loop ? "true" : "false");
    if (!plan_.relocatable) keep_device_names_to_file(tokens_, outline_, edits_);
    rewrite_launches(tokens_, kernel_names_, plan_.probes_templates, edits_);
    rewrite_asm_statements();
    result_.text = edits_.apply();
    return std::move(result_);
  }

 private:
  void note_device_line(std::size_t at) {
    const auto line = tokens_[at].line;
    const bool is_at_edge = tokens_[at - 1].line != line || tokens_[at + 1].line != line;
    if (is_at_edge && !tokens_.file(at).is_system && is_in_users_device_code(at))
      result_.lockstep_lines[unquote(tokens_.file(at).quoted_name)].insert(line);
  }

  void translate_word(std::size_t at) {
    const std::string_view word = tokens_[at].text;
    if (word == "volatile" || word == "__volatile__") {
      result_.needs_lockstep =
          result_.needs_lockstep || (!is_assembly(at - 1) && is_in_users_device_code(at));
    } else if (is_assembly(at)) {
      if (runs_on_device(at)) note_asm_statement(at);
    } else if (word == "return" || word == "goto") {
      if (plan_.checks) excuse_from_barriers(at);
    } else if (word == "clock" && tokens_.is(at + 1, "(") && tokens_.is(at + 2, ")")) {
      if (!contains(".>:", tokens_[at - 1].text) && is_in_device_code(at))
        edits_.replace(at, "(long)clock64");
    } else if (word.starts_with("__") || word == "coalesced_threads") {
      translate_reserved_word(at);
    }
  }

  void translate_reserved_word(std::size_t at) {
    const std::string_view word = tokens_[at].text;
    if (word == "__global__") {
      kernel_names_.insert(tokens_[declared_name(tokens_, at)].text);
      kernel_end_ = end_of_function(at);
      edits_.replace(
          at, (plan_.keeps_kernel_frames ? "__attribute__((noipa))" : "") + fusing_attribute(at));
    } else if (word == "__device__" || word == "__constant__" || word == "__managed__") {
      translate_device(at);
    } else if (word == host_branch_marker) {
      edits_.replace(at, "");
      host_branch_end_ = tokens_.after(at + 1);
    } else if (word == "__host__") {
      edits_.replace(at, "");
    } else if (word == "__forceinline__") {
      edits_.replace(at, is_already_inline(at) ? "" : "inline");
    } else if (word == "__shared__") {
      translate_shared(at);
    } else if (word == "__noinline__" && !is_inside_attribute(at)) {
      edits_.replace(at, "__attribute__((noinline))");
    } else if (std::ranges::find(maskless_operations, word) != maskless_operations.end()) {
      result_.needs_call_paths =
          result_.needs_call_paths || (tokens_.is(at + 1, "(") && is_in_users_device_code(at));
    }
  }

  // Only for a definition that the host never runs. GCC refuses to force such a function inline
  // into one that lacks the attribute.
  [[nodiscard]] std::string fusing_attribute(std::size_t qualifier) const {
    const Declaration* function = plan_.fuses ? declaration_at(outline_, qualifier) : nullptr;
    if (function == nullptr || function->kind != Declaration::Kind::function ||
        qualifier > function->body || space_of(tokens_, *function) != Space::device)
      return "";
    for (std::size_t at = function->first; at < function->body; ++at) {
      if (contains(tokens_[at].text, "always_inline") ||
          (at > qualifier && tokens_.is(at, "[") && tokens_.is(at + 1, "[")))
        return "";
    }
    return "__attribute__((target(\"fma\")))";
  }

  [[nodiscard]] std::size_t end_of_function(std::size_t qualifier) const {
    const Declaration* declaration = declaration_at(outline_, qualifier);
    return declaration != nullptr ? declaration->end : 0;
  }

  // Tells a check that this way round a barrier is meant. Outside a kernel's own body, a `return`
  // with a value is only how a function ends.
  void excuse_from_barriers(std::size_t at) {
    const bool ends_function =
        tokens_.is(at, "return") && !tokens_.is(at + 1, ";") && at >= kernel_end_;
    if (ends_function || is_assembly(at - 1) || !is_in_device_code(at)) return;
    std::size_t end = at;
    while (end < tokens_.size() && !tokens_.is(end, ";") && !tokens_.is(end, "}"))
      end = tokens_.after(end);
    if (!tokens_.is(end, ";")) return;
    edits_.insert_before(at, "{ ::sonde_cpu::leave_early(); ");
    edits_.insert_after(end, " }");
  }

  // GCC knows no such pragmas, and would warn of each.
  void translate_directive(std::size_t at) {
    const std::string_view text = tokens_[at].text;
    if (!text.starts_with("#pragma")) return;
    const std::string_view name = trim(text.substr(std::string_view("#pragma").size()));
    for (const std::string_view known :
         {"unroll", "nounroll", "nv_", "hd_warning_disable", "diag_", "clang "}) {
      if (name.starts_with(known)) edits_.replace(at, "");
    }
  }

  [[nodiscard]] bool is_already_inline(std::size_t at) const {
    while (tokens_.is_word(at - 1)) --at;
    for (; tokens_.is_word(at); ++at) {
      if (tokens_.is(at, "inline") || tokens_.is(at, "__inline__") || tokens_.is(at, "__inline"))
        return true;
    }
    return false;
  }

  [[nodiscard]] bool is_inside_attribute(std::size_t at) const {
    return tokens_.is(at + 1, ")") || tokens_.is(at + 1, ",") || tokens_.is(at + 1, "]");
  }

  [[nodiscard]] bool is_assembly(std::size_t at) const {
    return tokens_.is(at, "asm") || tokens_.is(at, "__asm__") || tokens_.is(at, "__asm");
  }

  [[nodiscard]] bool is_in_function(std::size_t at) const {
    const Declaration* declaration = declaration_at(outline_, at);
    return declaration != nullptr && declaration->kind == Declaration::Kind::function &&
           at > declaration->body;
  }

  [[nodiscard]] bool is_in_device_code(std::size_t at) const {
    return at < device_lambda_end_ ||
           (is_in_function(at) && space_of(tokens_, *declaration_at(outline_, at)) != Space::host);
  }

  [[nodiscard]] bool runs_on_device(std::size_t at) const {
    return at >= host_branch_end_ && is_in_device_code(at);
  }

  [[nodiscard]] bool is_in_users_device_code(std::size_t at) const {
    const Declaration* declaration = declaration_at(outline_, at);
    if (at < device_lambda_end_) return true;
    return declaration != nullptr && declaration->kind != Declaration::Kind::scope &&
           space_of(tokens_, *declaration) != Space::host;
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> statement_around(std::size_t token) const {
    std::size_t first = token;
    while (first > 0 && !contains(";{}", tokens_[first - 1].text) &&
           tokens_[first - 1].kind != Token::Kind::directive)
      --first;
    std::size_t end = token;
    while (end < tokens_.size() && !tokens_.is(end, ";")) end = tokens_.after(end);
    return {first, end};
  }

  [[nodiscard]] std::size_t find_in(std::pair<std::size_t, std::size_t> range,
                                    std::string_view word) const {
    for (std::size_t at = range.first; at < range.second; at = tokens_.after(at)) {
      if (tokens_.is(at, word)) return at;
    }
    return Tokens::none;
  }

  void translate_device(std::size_t at) {
    edits_.replace(at, fusing_attribute(at));
    const std::size_t before = tokens_.is(at - 1, "__host__") ? at - 2 : at - 1;
    if (tokens_.is(before, "]") && !tokens_.is(before - 1, "]"))
      return enter_device_lambda(at, before);
    const std::size_t name = declared_name(tokens_, at);
    if (name == Tokens::none || !contains("[=,;{", tokens_[name + 1].text) ||
        tokens_.is(name, "operator"))
      return;
    if (scope_of(at).empty() || scope_of(at).starts_with("extern"))
      global_variables_.emplace(tokens_[name].text);
    list_variables(name, statement_around(at).second,
                   tokens_.is(at, "__constant__") ? &result_.memory.constant : nullptr);
  }

  void list_variables(std::size_t name, std::size_t end, std::vector<DeclaredVariable>* limited) {
    while (name < end) {
      result_.variables.emplace(tokens_[name].text);
      if (limited != nullptr)
        limited->push_back(
            {std::string(tokens_[name].text), function_around(name), tokens_.place(name)});
      name = declared_name(tokens_, end_of_declarator(name, end));
    }
  }

  [[nodiscard]] std::string function_around(std::size_t at) const {
    if (!is_in_function(at)) return "";
    return std::string(tokens_[declared_name(tokens_, declaration_at(outline_, at)->first)].text);
  }

  [[nodiscard]] std::size_t end_of_declarator(std::size_t name, std::size_t end) const {
    return std::min(find_in({name, end}, ","), end);
  }

  void enter_device_lambda(std::size_t qualifier, std::size_t captures_end) {
    std::size_t body = qualifier;
    while (body < tokens_.size() && !tokens_.is(body, "{")) body = tokens_.after(body);
    if (tokens_.partner(captures_end) != Tokens::none && tokens_.opens(body))
      device_lambda_end_ = std::max(device_lambda_end_, tokens_.partner(body));
  }

  // A host thread runs one block at a time, so the block's memory is the host thread's.
  void translate_shared(std::size_t at) {
    const auto statement = statement_around(at);
    // The keyword itself is a system header's macro.
    has_shared_memory_ = has_shared_memory_ || !tokens_.file(statement.second).is_system;
    const std::size_t external = find_in(statement, "extern");
    const std::size_t name = declared_name(tokens_, at);
    if (external == Tokens::none) {
      list_variables(name, statement.second, &result_.memory.shared);
      return declare_static_shared(at, statement);
    }
    if (name == Tokens::none)
      throw SourceError(tokens_, at, "expected a name after 'extern __shared__'");

    const bool is_local = at < device_lambda_end_ || is_in_function(at);
    if (!is_local &&
        !dynamic_arrays_.emplace(scope_of(statement.first), tokens_[name].text).second) {
      return edits_.erase(statement.first, statement.second);
    }
    edits_.replace(external, is_local ? "" : "static thread_local");
    edits_.replace(at, "__attribute__((unused))");
    for (std::size_t declarator = name; declarator < statement.second;) {
      const std::size_t end = end_of_declarator(declarator, statement.second);
      point_at_dynamic_memory(tokens_, outline_, declarator, end, edits_);
      declarator = declared_name(tokens_, end);
    }
  }

  // Kernels read arrays of floats as float4, which works on hardware since it aligns them amply.
  void declare_static_shared(std::size_t at, std::pair<std::size_t, std::size_t> statement) {
    if (const std::size_t word = find_in(statement, "static"); word != Tokens::none)
      edits_.replace(word, "");
    edits_.replace(at, "");
    // GCC takes an `alignas` only before the other specifiers.
    std::size_t next = at + 1;
    while (tokens_.is(next, "alignas")) next = tokens_.after(next + 1);
    edits_.insert_after(next - 1, " static thread_local __attribute__((aligned(128)))");
  }

  // The heads of the namespaces around a token.
  [[nodiscard]] std::string scope_of(std::size_t token) const {
    std::string scope;
    for (const auto* level = &outline_;;) {
      const auto found = std::ranges::upper_bound(*level, token, {}, &Declaration::end);
      if (found == level->end() || found->kind != Declaration::Kind::scope) return scope;
      scope += tokens_.spell(found->first, found->body);
      level = &found->members;
    }
  }

  void note_asm_statement(std::size_t at) {
    asm_statements_.push_back(at);
    const std::size_t open = tokens_.is_word(at + 1) ? at + 2 : at + 1;
    for (std::size_t text = open + 1; tokens_[text].kind == Token::Kind::literal; ++text) {
      result_.needs_lockstep = result_.needs_lockstep || contains(tokens_[text].text, ".volatile");
      result_.needs_call_paths =
          result_.needs_call_paths || contains(tokens_[text].text, "activemask");
    }
  }

  void rewrite_asm_statements() {
    std::map<const Declaration*, ptx::Declared> registers;
    for (const std::size_t at : asm_statements_)
      rewrite_asm_statement(tokens_, at, global_variables_, registers[declaration_at(outline_, at)],
                            edits_);
  }

  Tokens tokens_;
  std::vector<Declaration> outline_;
  Edits edits_;
  TranslationPlan plan_;
  Translation result_;
  std::set<std::string_view> kernel_names_;
  std::set<std::pair<std::string, std::string_view>> dynamic_arrays_;
  std::vector<std::size_t> asm_statements_;
  std::set<std::string> global_variables_;  // the device's, in no namespace, which PTX can name
  bool has_shared_memory_ = false;
  std::size_t kernel_end_ = 0;
  std::size_t device_lambda_end_ = 0;
  std::size_t host_branch_end_ = 0;
};

}  // namespace

Translation translate(std::string_view preprocessed, TranslationPlan plan) {
  return Translator(preprocessed, plan).run();
}

}  // namespace sonde::cc
