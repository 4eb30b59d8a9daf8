#include "cc/passes.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "cc/outline.h"
#include "cc/tokens.h"
#include "cc/translate.h"

namespace sonde::cc {
namespace {

using Declarations = std::vector<Declaration>;
// A file, a line, and how many declarations of the same scope began there before.
using Key = std::tuple<std::string_view, std::uint32_t, int>;

std::vector<Key> keys_of(const Tokens& tokens, const Declarations& declarations) {
  std::map<std::pair<std::string_view, std::uint32_t>, int> seen;
  std::vector<Key> keys;
  for (const Declaration& declaration : declarations) {
    const std::pair place(tokens.file(declaration.first).quoted_name,
                          tokens[declaration.first].line);
    keys.emplace_back(place.first, place.second, seen[place]++);
  }
  return keys;
}

std::size_t find_word(const Tokens& tokens, const Declaration& declaration, std::string_view word) {
  for (std::size_t at = declaration.first; at < declaration.end; ++at) {
    if (tokens.is(at, word)) return at;
  }
  return Tokens::none;
}

// What comes before its body, less the qualifiers that say where it runs.
std::vector<std::string_view> head_of(const Tokens& tokens, const Declaration& declaration) {
  std::vector<std::string_view> head;
  for (std::size_t at = declaration.first; at < declaration.body; ++at) {
    if (!tokens.is(at, "__host__") && !tokens.is(at, "__device__")) head.push_back(tokens[at].text);
  }
  return head;
}

// The name of the class that a declaration defines, or nothing.
std::string_view defined_class(const Tokens& tokens, const Declaration& declaration) {
  if (declaration.kind != Declaration::Kind::scope) return {};
  std::size_t key = declaration.first;
  if (tokens.is(key, "template")) key = closing_angle(tokens, key + 1) + 1;
  const bool is_class = tokens.is(key, "class") || tokens.is(key, "struct");
  return is_class && tokens.is_word(key + 1) ? tokens[key + 1].text : std::string_view();
}

// Whether a declaration's head names a member of one of these classes.
bool names_member_of(const Tokens& tokens, const Declaration& declaration,
                     const std::set<std::string_view>& classes) {
  for (std::size_t at = declaration.first; at < std::min(declaration.body, declaration.end); ++at) {
    if (!classes.contains(tokens[at].text)) continue;
    const std::size_t last = tokens.is(at + 1, "<") ? closing_angle(tokens, at + 1) : at;
    if (tokens.is_scope_operator(last + 1)) return true;
  }
  return false;
}

class Merger {
 public:
  Merger(std::string_view host, std::string_view device) : host_(host), device_(device) {}

  std::string run() && {
    if (are_equal(0, host_.size(), 0, device_.size())) return std::string(host_.text());
    // The first two lines name the file and the working folder.
    const std::string_view text = host_.text();
    out_ = text.substr(0, text.find('\n', text.find('\n') + 1));
    merge_scope(outline(host_), outline(device_));
    return std::move(out_) + '\n';
  }

 private:
  [[nodiscard]] bool are_equal(std::size_t host, std::size_t host_end, std::size_t device,
                               std::size_t device_end) const {
    if (host_end - host != device_end - device) return false;
    while (host < host_end && host_[host].text == device_[device].text) ++host, ++device;
    return host == host_end;
  }

  // Line markers lose their flags for entering and leaving a file, which would no longer nest.
  void copy(const Tokens& from, std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at) {
      const std::size_t gap_start =
          at == first ? from.text().rfind('\n', from.offset(at)) + 1 : from.end_offset(at - 1);
      const std::string_view gap = from.text().substr(gap_start, from.offset(at) - gap_start);
      if (at == first || contains(gap, "#")) {
        out_ += from.line_marker(at);
        out_.append(gap.size() - (gap.rfind('\n') + 1), ' ');
      } else {
        out_ += gap;
      }
      out_ += from[at].text;
    }
  }

  void copy(const Tokens& from, const Declaration& declaration) {
    copy(from, declaration.first, declaration.end);
  }

  void merge_scope(const Declarations& host, const Declarations& device) {
    std::map<Key, std::size_t> host_index;
    for (const Key& key : keys_of(host_, host)) host_index.emplace(key, host_index.size());
    const std::vector<Key> device_keys = keys_of(device_, device);

    std::size_t next = 0;
    std::vector<const Declaration*> device_only;
    for (std::size_t index = 0; index < device.size(); ++index) {
      const auto match = host_index.find(device_keys[index]);
      if (match == host_index.end()) device_only.push_back(&device[index]);
      if (match == host_index.end() || match->second < next) continue;
      merge_gap(std::span(host).subspan(next, match->second - next),
                std::exchange(device_only, {}));
      merge(host[match->second], device[index]);
      next = match->second + 1;
    }
    merge_gap(std::span(host).subspan(next), device_only);
  }

  // The branches of an #if: declarations that only one pass has, between two that both have.
  void merge_gap(std::span<const Declaration> host, const std::vector<const Declaration*>& device) {
    std::map<const Declaration*, const Declaration*> twins;
    std::set<std::string_view> contested_files;
    for (const Declaration* one : device) {
      const auto twin = std::ranges::find_if(host, [&](const Declaration& other) {
        const bool is_another_class =
            !defined_class(host_, other).empty() &&
            host_.file(other.first).quoted_name != device_.file(one->first).quoted_name;
        return one->body != Tokens::none && other.body != Tokens::none && !is_another_class &&
               head_of(host_, other) == head_of(device_, *one);
      });
      if (twin != host.end()) {
        twins[one] = &*twin;
      } else {
        contested_files.insert(device_.file(one->first).quoted_name);
      }
    }
    // Each pass may take a class from a header of its own.
    std::set<std::string_view> classes;
    for (const Declaration* one : device) {
      if (!twins.contains(one)) classes.insert(defined_class(device_, *one));
    }
    classes.erase("");
    for (const Declaration& one : host) {
      if (classes.contains(defined_class(host_, one)))
        contested_files.insert(host_.file(one.first).quoted_name);
    }
    const auto copy_host_only = [&](bool functions) {
      for (const Declaration& one : host) {
        const bool has_twin =
            std::ranges::any_of(twins, [&](const auto& twin) { return twin.second == &one; });
        const bool is_contested = contested_files.contains(host_.file(one.first).quoted_name);
        const bool is_host_function =
            one.kind == Declaration::Kind::function && space_of(host_, one) == Space::host;
        if (has_twin || space_of(host_, one) == Space::device) continue;
        if (names_member_of(host_, one, classes)) continue;
        if (functions ? is_contested && is_host_function : !is_contested) copy(host_, one);
      }
    };
    copy_host_only(false);
    for (const Declaration* one : device)
      twins.contains(one) ? merge(*twins[one], *one) : copy(device_, *one);
    copy_host_only(true);
  }

  void merge(const Declaration& host, const Declaration& device) {
    if (are_equal(host.first, host.end, device.first, device.end)) return copy(host_, host);
    if (host.kind != device.kind || device.kind == Declaration::Kind::other)
      return copy(device_, device);
    if (device.kind == Declaration::Kind::scope) {
      copy(device_, device.first, device.body + 1);
      merge_scope(host.members, device.members);
      return copy(device_, device_.partner(device.body), device.end);
    }
    const Space space = space_of(device_, device);
    const std::size_t qualifier = find_word(device_, device, "__device__");
    if (space == Space::host && qualifier == Tokens::none) return copy(host_, host);
    // One pass has a host function, and the other a device function of the same signature.
    const bool is_overload =
        space == Space::device && qualifier < device.body && space_of(host_, host) == Space::host;
    if ((space != Space::both && !is_overload) ||
        are_equal(host.body, host.end, device.body, device.end))
      return copy(device_, device);
    if (is_overload) {
      copy(device_, device.first, qualifier + 1);
      out_ += " __host__";
    }
    copy(device_, is_overload ? qualifier + 1 : device.first, device.body + 1);
    out_ += " if (!__builtin_is_constant_evaluated() && sonde_cpu_on_device())";
    copy(device_, device.body, device.end);
    out_.append(" else ").append(host_branch_marker);
    copy(host_, host.body, host.end);
    out_ += '}';
  }

  Tokens host_;
  Tokens device_;
  std::string out_;
};

}  // namespace

std::string merge_passes(std::string_view host, std::string_view device) {
  return Merger(host, device).run();
}

}  // namespace sonde::cc
