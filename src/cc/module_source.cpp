#include "cc/module_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "cc/edits.h"
#include "cc/outline.h"
#include "cc/tokens.h"

namespace sonde::cc {
namespace {

class ModuleEditor {
 public:
  explicit ModuleEditor(std::string_view text) : tokens_(text), edits_(tokens_) {}

  std::string run() && {
    read_namespace(outline(tokens_), true);
    yield_names();
    return edits_.apply();
  }

 private:
  [[nodiscard]] std::size_t find(const Declaration& declaration, std::string_view word) const {
    const std::size_t end = std::min(declaration.body, declaration.end);
    for (std::size_t at = declaration.first; at < end; at = tokens_.after(at)) {
      if (tokens_.is(at, word)) return at;
    }
    return Tokens::none;
  }

  void read_namespace(const std::vector<Declaration>& declarations, bool is_global) {
    for (const Declaration& each : declarations) {
      const bool is_scope = each.kind == Declaration::Kind::scope;
      const bool is_linkage_block = is_scope && tokens_[each.body - 1].kind == Token::Kind::literal;
      if (is_linkage_block || (is_scope && find(each, "namespace") != Tokens::none)) {
        read_namespace(each.members, is_global && is_linkage_block);
        continue;
      }
      const std::size_t qualifier = find(each, "__global__");
      if (qualifier != Tokens::none) add_entry(each, qualifier);
      if (is_global) note_global(each, qualifier != Tokens::none);
    }
  }

  // A template has no address until it is instantiated, by name or by a name expression.
  void add_entry(const Declaration& kernel, std::size_t qualifier) {
    const std::size_t keyword = find(kernel, "template");
    const bool is_template =
        keyword != Tokens::none && tokens_.is(keyword + 1, "<") && !tokens_.is(keyword + 2, ">");
    const bool instantiates = keyword != Tokens::none && !tokens_.is(keyword + 1, "<") &&
                              !tokens_.is(keyword - 1, "extern");
    std::size_t name = declared_name(tokens_, qualifier);
    if (is_template || name == Tokens::none ||
        (kernel.kind != Declaration::Kind::function && !instantiates))
      return;
    const std::size_t open =
        tokens_.is(name + 1, "<") ? closing_angle(tokens_, name + 1) + 1 : name + 1;
    if (!tokens_.is(open, "(") || !tokens_.opens(open)) return;
    while (tokens_.is_scope_operator(name - 2) && tokens_.is_word(name - 3) &&
           !tokens_.is(name - 3, "void"))
      name -= 3;
    edits_.insert_after(
        kernel.end - 1,
        fmt::format(
            " static auto sonde_cpu_entry_{} __attribute__((used, section(\"sonde_cpu_kernels\"))) "
            "= ::sonde_cpu::module_entry(static_cast<void (*)({})>(&{}));",
            ++entries_, parameters_without_defaults(open), tokens_.spell(name, open)));
  }

  [[nodiscard]] std::string parameters_without_defaults(std::size_t open) const {
    std::string text;
    const std::size_t close = tokens_.partner(open);
    std::size_t first = open + 1;
    for (std::size_t at = first; at < close; at = tokens_.after(at)) {
      if (!tokens_.is(at, "=")) continue;
      text += tokens_.spell(first, at);
      while (at < close && !tokens_.is(at, ",")) {
        const std::size_t angle = tokens_.is(at, "<") ? closing_angle(tokens_, at) : Tokens::none;
        at = angle < close ? angle + 1 : tokens_.after(at);
      }
      first = at;
      if (at >= close) break;
    }
    return text + tokens_.spell(first, close);
  }

  // Notes the name of a type, variable or kernel. Other functions may mean to overload a library's.
  void note_global(const Declaration& declaration, bool is_kernel) {
    std::size_t name = declared_name(tokens_, declaration.first);
    if (declaration.kind == Declaration::Kind::scope &&
        find(declaration, "typedef") != Tokens::none)
      name = declared_name(tokens_, tokens_.partner(declaration.body));
    if (name == Tokens::none) return;
    const std::string_view text = tokens_[name].text;
    if (tokens_.file(name).is_system) {
      if (!contains(tokens_.file(name).quoted_name, "/lib/sonde/")) library_names_.insert(text);
      return;
    }
    const bool is_alias = tokens_.is(declaration.first, "using") && tokens_.is(name + 1, "=");
    const bool declares =
        is_kernel || is_alias || find(declaration, "typedef") != Tokens::none ||
        (!tokens_.is(name + 1, "(") && (find(declaration, "__device__") != Tokens::none ||
                                        find(declaration, "__constant__") != Tokens::none ||
                                        find(declaration, "const") != Tokens::none ||
                                        find(declaration, "constexpr") != Tokens::none));
    if (declares && text != "size_t" && text != "ptrdiff_t" && !text.starts_with("__"))
      own_names_.emplace(text, name);
  }

  // NVRTC has no C library, so its programs define `int64_t` as `long long`, and call a kernel
  // `select`. Such a name changes in the system's headers, and stays as it is in the user's code.
  void yield_names() {
    std::erase_if(own_names_, [&](const auto& own) { return !library_names_.contains(own.first); });
    // A kernel called `abs` that calls abs needs the library's.
    for (std::size_t at = 0; at < tokens_.size() && !own_names_.empty(); ++at) {
      const auto own =
          tokens_.file(at).is_system ? own_names_.end() : own_names_.find(tokens_[at].text);
      if (own != own_names_.end() && tokens_.is(own->second + 1, "(") && tokens_.is(at + 1, "(") &&
          !tokens_.is(at - 1, "void") && at != own->second)
        own_names_.erase(own);
    }
    for (std::size_t at = 0; at < tokens_.size() && !own_names_.empty(); ++at) {
      const bool is_librarys = tokens_.file(at).is_system ||
                               (tokens_.is_scope_operator(at - 2) && tokens_.is(at - 3, "std"));
      if (is_librarys && tokens_.is_word(at) && own_names_.contains(tokens_[at].text))
        edits_.replace(at, fmt::format("__host_{}", tokens_[at].text));
    }
  }

  Tokens tokens_;
  Edits edits_;
  int entries_ = 0;
  std::set<std::string_view> library_names_;
  std::map<std::string_view, std::size_t> own_names_;  // with the token that declares each
};

}  // namespace

std::string as_module(std::string_view preprocessed) {
  return ModuleEditor(preprocessed).run();
}

}  // namespace sonde::cc
