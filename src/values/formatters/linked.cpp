// The containers that are made of nodes, in libstdc++ and libc++. Their ABIs fix the nodes'
// layouts.
#include <algorithm>
#include <array>
#include <unordered_set>

#include "values/formatter.h"

namespace sonde::values {
namespace {

// No balanced tree that fits in memory is deeper.
constexpr int deepest_tree = 128;
// A list that keeps no count is followed this far.
constexpr std::size_t longest_count = 100'000;

struct Chain {
  Address first = 0;
  Address end = 0;
  std::optional<std::size_t> count;
  std::size_t links_size = 0;  // of what comes before the element in a node
  std::function<Address(Address)> next;
};

std::function<Address(Address)> link_at(const Memory& memory, std::size_t offset) {
  return [&memory, offset](Address node) { return memory.read<Address>(node + offset); };
}

// Fewer if the chain ends.
std::vector<Address> nodes_of(const Chain& chain, std::size_t count) {
  std::vector<Address> nodes;
  std::unordered_set<Address> seen;
  for (Address node = chain.first; nodes.size() < count && node != chain.end;) {
    expect_sane(seen.insert(node).second);
    nodes.push_back(node);
    if (nodes.size() < count) node = chain.next(node);
  }
  return nodes;
}

Contents chained(const Object& object, const Chain& chain) {
  const bool is_map = object.type.template_name().ends_with("map");
  const Type key = object.type.argument(0);
  const Type value = is_map ? object.type.argument(1) : key;
  const std::size_t key_at =
      aligned(chain.links_size, std::max(key.alignment(), value.alignment()));
  const std::size_t value_at = key_at + (is_map ? aligned(key.size(), value.alignment()) : 0);
  const std::size_t count = chain.count ? *chain.count : nodes_of(chain, longest_count).size();
  expect_sane(count < (std::size_t{1} << 40U) && (count == 0) == (chain.first == chain.end));
  return {.form = Contents::Form::sequence,
          .text = !chain.count && count == longest_count ? "at least " : "",
          .count = count,
          .elements =
              [=](std::size_t start, std::size_t wanted) {
                const std::vector<Address> nodes = nodes_of(chain, start + wanted);
                expect_sane(nodes.size() == start + wanted);
                if (count > 0 && nodes.size() == count && count != longest_count) {
                  expect_sane(chain.next(nodes.back()) == chain.end);
                }
                std::vector<Element> elements;
                for (const Address node : std::span(nodes).subspan(start)) {
                  elements.push_back({object.at(node + value_at, value)});
                  if (is_map) elements.back().key = object.at(node + key_at, key);
                }
                return elements;
              },
          .end = chain.end == 0 ? 0 : chain.end + key_at};
}

Contents list(const Object& object) {
  const Object head = object.inner({"_M_node", "__end_"});
  const std::size_t next = object.search("_M_node") ? 0 : 1;
  const bool counts = !object.type.plain().name().starts_with("std::list");
  return chained(
      object, {head.word(next), head.address, counts ? std::optional(head.word(2)) : std::nullopt,
               16, link_at(object.memory(), next * 8)});
}

Contents forward_list(const Object& object) {
  const Object head = object.inner({"_M_head", "__before_begin_"});
  return chained(object, {head.word(0), 0, std::nullopt, 8, link_at(object.memory(), 0)});
}

Contents hash_table(const Object& object) {
  const Object head = object.inner({"_M_before_begin", "__p1_", "__first_node_"});
  const std::size_t links = object.search("_M_before_begin") ? 8 : 16;
  return chained(object, {head.word(0), 0, head.word(1), links, link_at(object.memory(), 0)});
}

struct TreeLinks {
  std::size_t left, right, parent;
};

Address successor(const Memory& memory, Address node, Address end, TreeLinks links) {
  const auto follow = [&](Address from, std::size_t link) {
    return memory.read<Address>(from + link);
  };
  const bool descends = follow(node, links.right) != 0;
  if (descends) node = follow(node, links.right);
  for (int depth = 0;; ++depth) {
    expect_sane(depth < deepest_tree);
    const Address next = follow(node, descends ? links.left : links.parent);
    if (descends && next == 0) return node;
    if (!descends && (next == end || follow(next, links.left) == node)) return next;
    node = next;
  }
}

Contents tree(const Object& object) {
  const Object head = object.inner({"_M_header", "__begin_node_"});
  const bool is_gnu = object.search("_M_header").has_value();
  // libc++ puts a small element in the padding after a node's colour.
  Chain chain = is_gnu ? Chain{head.word(2), head.address, head.word(4), 32}
                       : Chain{head.word(0), head.address + 8, head.word(2), 25};
  const TreeLinks links = is_gnu ? TreeLinks{16, 24, 8} : TreeLinks{0, 8, 16};
  chain.next = [&memory = object.memory(), end = chain.end, links](Address node) {
    return successor(memory, node, end, links);
  };
  return chained(object, chain);
}

constexpr std::array linked_table = {
    Formatter{"std::list", list},
    Formatter{"std::forward_list", forward_list},
    Formatter{"std::map std::multimap std::set std::multiset", tree},
    Formatter{"std::unordered_map std::unordered_multimap std::unordered_set "
              "std::unordered_multiset",
              hash_table},
};

}  // namespace

std::span<const Formatter> linked_formatters() {
  return linked_table;
}

}  // namespace sonde::values
