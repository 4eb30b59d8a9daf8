#include "stack/stack_tree.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "stack/user_code.h"

namespace sonde {
namespace {

// The name of the call into a communication library that this frame is, if it is one.
std::string communication_in(const Frame& frame) {
  const std::string& name = frame.function;
  if (frame.kind == FrameKind::python) {
    const bool is_public = !name.starts_with('_') && !contains(name, "<");
    return frame.file.ends_with("/torch/distributed/distributed_c10d.py") && is_public ? name : "";
  }
  if (name.starts_with("PMPI_")) return name.substr(1);
  if (name.starts_with("MPI_") || (name.starts_with("nccl") && !contains(name, "::"))) return name;
  // DistributedDataParallel's backward pass, and Work.wait().
  if (name == "c10d::Reducer::finalize_backward") return "the gradients' all_reduce";
  return name.starts_with("c10d::") && name.ends_with("::wait") ? "Work.wait" : "";
}

struct KernelThreadState {
  std::vector<std::string> path;  // the user's lines, from the outermost in
  std::string function;
  std::string communication;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees a 0 in the compiler's own comparison
  auto operator<=>(const KernelThreadState&) const = default;
};

std::string line_of(const Frame& frame) {
  return frame.line > 0 ? fmt::format("{}:{}", base_name(frame.file), frame.line) : "";
}

bool is_users(const Frame& frame, UserCode& user_code) {
  if (frame.hidden() || frame.line <= 0 || !frame.file.starts_with('/')) return false;
  return frame.kind == FrameKind::python ? user_code.is_users_python(frame.file)
                                         : user_code.is_users_source(frame.file);
}

KernelThreadState whereabouts_of(const std::vector<Frame>& frames, UserCode& user_code) {
  KernelThreadState where;
  for (const Frame& frame : frames) {
    if (is_users(frame, user_code)) {
      if (where.path.empty()) where.function = frame.function;
      where.path.push_back(line_of(frame));
    } else if (std::string call = communication_in(frame); where.path.empty() && !call.empty()) {
      where.communication = std::move(call);
    }
  }
  std::ranges::reverse(where.path);
  const auto shown = std::ranges::find_if_not(frames, &Frame::hidden);
  if (where.path.empty() && shown != frames.end()) {
    where.function = shown->function;
    if (shown->line > 0) where.path = {line_of(*shown)};
  }
  return where;
}

using Party = std::pair<KernelThreadState, ProcessSet>;

// Two parties can be at one line, and have come to it by different ways.
std::string way_of(const KernelThreadState& where, const std::vector<Party>& parties) {
  constexpr std::size_t most_compared = 16;
  for (std::size_t i = 0; i < std::min(parties.size(), most_compared); ++i) {
    const std::vector<std::string>& other = parties[i].first.path;
    if (other.empty() || other == where.path || other.back() != where.path.back()) continue;
    const auto fork = std::ranges::mismatch(where.path, other).in1;
    if (fork < where.path.end() - 1) return ", called from " + *fork;
  }
  return {};
}

std::string sentence_for(const Party& party, const std::vector<Party>& parties) {
  const auto& [where, processes] = party;
  const bool is_one = processes.size() == 1;
  std::string text = processes.name();
  if (!where.communication.empty()) {
    text += fmt::format(" wait{} in {}", is_one ? "s" : "", where.communication);
  } else {
    text += fmt::format(" {} in {}", is_one ? "is" : "are",
                        where.function.empty() ? "unknown code" : where.function);
  }
  return where.path.empty() ? text : text + " at " + where.path.back() + way_of(where, parties);
}

void summarise(const std::vector<ProcessStacks>& processes, StackTree& tree) {
  constexpr std::size_t most_parties = 8;
  const bool has_ranks =
      std::ranges::any_of(processes, [](const auto& each) { return each.process.is_rank; });
  UserCode user_code;
  std::vector<Party> parties;
  std::map<KernelThreadState, std::size_t> places;
  for (const auto& [process, threads] : processes) {
    if (threads.empty() || (has_ranks && !process.is_rank)) continue;
    KernelThreadState where = whereabouts_of(threads.front(), user_code);
    const auto [place, is_new] = places.emplace(where, parties.size());
    if (is_new) parties.emplace_back(std::move(where), ProcessSet());
    parties[place->second].second.add(process);
  }
  std::ranges::stable_sort(parties, std::greater(), [](const Party& each) {
    return std::pair(each.second.size(), !each.first.communication.empty());
  });
  const auto waiting = std::ranges::count_if(
      parties, [](const Party& each) { return !each.first.communication.empty(); });
  tree.kind = parties.size() <= 1              ? "together"
              : waiting == std::ssize(parties) ? "mismatch"
              : waiting > 0                    ? "straggler"
                                               : "apart";
  // The largest party and the smallest ones are what matters.
  std::vector<std::string> sentences;
  for (std::size_t i = 0; i < parties.size(); ++i) {
    if (i == 0 || i + most_parties > parties.size())
      sentences.push_back(sentence_for(parties[i], parties));
  }
  if (sentences.size() < parties.size())
    sentences.push_back(
        fmt::format("the rest are at {} other places", parties.size() - sentences.size()));
  tree.summary = fmt::format("{}", fmt::join(sentences, "; "));
}

// A library's pool of threads is the same in every process, and would bury the rest.
bool is_worth_showing(const std::vector<Frame>& frames) {
  return std::ranges::any_of(frames,
                             [](const Frame& each) { return !each.hidden() && each.line > 0; });
}

}  // namespace

bool is_communicating(const std::vector<Frame>& frames) {
  UserCode user_code;
  return !whereabouts_of(frames, user_code).communication.empty();
}

StackTree merge_stacks(const std::vector<ProcessStacks>& processes) {
  StackTree tree{.nodes = {{}}};
  // Addresses and folders differ between processes and hosts.
  using Key = std::tuple<std::size_t, FrameKind, std::string, std::string>;
  std::map<Key, std::size_t> known;
  for (const auto& [process, threads] : processes) {
    tree.nodes.front().processes.add(process);
    for (const std::vector<Frame>& frames : threads) {
      if (&frames != &threads.front() && !is_worth_showing(frames)) continue;
      std::size_t node = 0;
      for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
        if (frame->hidden()) continue;
        const auto [entry, is_new] = known.emplace(
            Key{node, frame->kind, frame->function, line_of(*frame)}, tree.nodes.size());
        if (is_new) {
          tree.nodes[node].callees.push_back(entry->second);
          tree.nodes.push_back({*frame});
        }
        node = entry->second;
        tree.nodes[node].processes.add(process);
        // Below this, ranks that spin in one call would differ by chance.
        if (frame->kind == FrameKind::native && !communication_in(*frame).empty()) break;
      }
    }
  }
  for (StackTree::Node& node : tree.nodes) {
    std::ranges::stable_sort(node.callees, std::greater(),
                             [&](std::size_t each) { return tree.nodes[each].processes.size(); });
  }
  summarise(processes, tree);
  return tree;
}

}  // namespace sonde
