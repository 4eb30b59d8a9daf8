#include "cc/linkage.h"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string_view>

#include "base/text.h"

namespace sonde::cc {
namespace {

class Localiser {
 public:
  Localiser(const Tokens& tokens, Edits& edits) : tokens_(tokens), edits_(edits) {}

  void read_scope(const std::vector<Declaration>& declarations, bool is_class) {
    for (const Declaration& each : declarations) {
      if (each.kind == Declaration::Kind::scope) {
        read_scope(each.members, !has(each, {"namespace", "extern"}));
      } else if (!is_class || has(each, {"friend"})) {
        read(each, is_class);
      }
    }
  }

 private:
  // The first of these words before the declaration's body.
  [[nodiscard]] std::size_t find(const Declaration& declaration,
                                 std::initializer_list<std::string_view> words) const {
    const std::size_t end = std::min(declaration.body, declaration.end);
    for (std::size_t at = declaration.first; at < end; at = tokens_.after(at)) {
      if (std::ranges::count(words, tokens_[at].text) > 0) return at;
    }
    return Tokens::none;
  }

  [[nodiscard]] bool has(const Declaration& declaration,
                         std::initializer_list<std::string_view> words) const {
    return find(declaration, words) != Tokens::none;
  }

  void read(const Declaration& declaration, bool is_friend) {
    const std::size_t qualifier = find(declaration, {"__device__", "__constant__"});
    const std::size_t name =
        declared_name(tokens_, qualifier != Tokens::none ? qualifier : declaration.first);
    if (name == Tokens::none) return;
    const bool is_function = declaration.kind == Declaration::Kind::function;
    if (is_friend || has(declaration, {"extern"}) || (!is_function && tokens_.is(name + 1, "("))) {
      declared_apart_.insert(tokens_[name].text);
      return;
    }
    // A member's definition, a specialisation, or a qualifier where no specifier may stand.
    const bool is_out_of_place =
        contains(":~", tokens_[name - 1].text) || tokens_.is(name + 1, "<") ||
        (tokens_.is(declaration.first, "template") && tokens_.is(declaration.first + 2, ">")) ||
        tokens_.is(qualifier - 1, "*") || tokens_.is(qualifier - 1, "&");
    if (qualifier == Tokens::none || is_out_of_place ||
        declared_apart_.contains(tokens_[name].text) ||
        has(declaration, {"static", "typedef", "using", "operator", "__host__", "__global__",
                          "__shared__", "__managed__"}))
      return;
    // A plain function has a symbol on the host under nvcc too.
    const bool is_own =
        is_function
            ? has(declaration, {"inline", "__inline__", "__forceinline__", "constexpr", "template"})
            : qualifier < name && !has(declaration, {"template"}) &&
                  qualifier < find(declaration, {"=", "["});
    if (is_own) make_static(qualifier);
  }

  // GCC takes the standard's attributes only before the specifiers.
  void make_static(std::size_t qualifier) {
    std::size_t next = qualifier + 1;
    while (tokens_.is(next, "alignas") || tokens_.is(next, "[") ||
           tokens_.is(next, "__constant__") || tokens_.is(next, "__device__"))
      next = tokens_.after(tokens_.is(next, "alignas") ? next + 1 : next);
    edits_.insert_after(next - 1, " static __attribute__((unused))");
  }

  const Tokens& tokens_;
  Edits& edits_;
  std::set<std::string_view> declared_apart_;
};

}  // namespace

void keep_device_names_to_file(const Tokens& tokens, const std::vector<Declaration>& declarations,
                               Edits& edits) {
  Localiser(tokens, edits).read_scope(declarations, false);
}

}  // namespace sonde::cc
