#include "cc/shared_reach.h"

#include <map>
#include <vector>

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {
namespace {

using Symbols = std::set<std::string_view>;
using Edges = std::map<std::string_view, std::vector<std::string_view>>;

// Of an operand such as "*name@GOTPCREL(%rip)".
std::string_view symbol_in(std::string_view operand) {
  if (operand.starts_with('*')) operand.remove_prefix(1);
  return operand.substr(0, operand.find_first_of("@(+"));
}

// Shared memory is thread-local data, and so are threadIdx and its kin.
bool may_be_shared_memory(std::string_view operand) {
  static const Symbols builtins = {"threadIdx", "blockIdx", "blockDim", "gridDim",
                                   "sonde_cpu_running"};
  return (contains(operand, "@tls") || contains(operand, "@TLS") || contains(operand, "tpoff")) &&
         !builtins.contains(symbol_in(operand));
}

void add_reachable(Symbols& symbols, const Edges& edges) {
  for (std::vector<std::string_view> work(symbols.begin(), symbols.end()); !work.empty();) {
    const auto found = edges.find(work.back());
    work.pop_back();
    if (found == edges.end()) continue;
    for (const std::string_view next : found->second) {
      if (symbols.insert(next).second) work.push_back(next);
    }
  }
}

struct CallGraph {
  Symbols defined;
  Symbols sources;    // which name shared memory, or call what can't be seen
  Symbols addressed;  // which may be called through a pointer
  Edges callees, callers;

  void add_call(std::string_view from, std::string_view to) {
    callees[from].push_back(to);
    callers[to].push_back(from);
  }

  void read(std::string_view function, const Instruction& instruction) {
    const bool transfers = instruction.is_call() || instruction.is_jump();
    for (const std::string_view operand : instruction.operands()) {
      const bool is_computed = operand.starts_with('*') && !contains(operand, "@GOTPCREL");
      if (may_be_shared_memory(operand) || is_computed) {
        sources.insert(function);
      } else if (transfers && !operand.starts_with(".L")) {
        add_call(function, symbol_in(operand));
      } else if (operand.ends_with("(%rip)")) {
        addressed.insert(symbol_in(operand));
      }
    }
  }
};

CallGraph read_calls(std::span<const std::string_view> lines) {
  CallGraph graph;
  std::string_view function;
  for (const std::string_view line : lines) {
    const auto first_argument = [&] {
      const std::string_view arguments = trim(line.substr(line.find_first_of(" \t", 1)));
      return arguments.substr(0, arguments.find(','));
    };
    if (line.starts_with("\t.type\t") && line.ends_with("@function")) {
      function = first_argument();
      graph.defined.insert(function);
    } else if (line.starts_with("\t.set\t")) {
      graph.defined.insert(first_argument());
      graph.add_call(first_argument(), trim(line.substr(line.find(',') + 1)));
    } else if (line.starts_with("\t.quad\t_Z")) {
      graph.addressed.insert(first_argument());
    } else if (Instruction::is_one(line) && !is_glue(function)) {
      graph.read(function, Instruction(line));
    }
  }
  return graph;
}

}  // namespace

bool is_glue(std::string_view symbol) {
  return contains(symbol, "9sonde_cpu") && contains(symbol, "4Glue");
}

std::set<std::string_view> functions_without_shared_memory(
    std::span<const std::string_view> lines) {
  CallGraph graph = read_calls(lines);
  Symbols reached = graph.sources;
  // The C library and the runtime return no address that they were not given.
  for (const auto& [callee, callers] : graph.callers) {
    if (callee.starts_with("_Z") && !graph.defined.contains(callee)) reached.insert(callee);
  }
  add_reachable(reached, graph.callers);
  reached.merge(graph.addressed);
  add_reachable(reached, graph.callees);
  std::erase_if(graph.defined, [&](std::string_view name) { return reached.contains(name); });
  return graph.defined;
}

}  // namespace sonde::cc
