// The stacks of many processes as one tree, and what sets the odd ones apart.
#pragma once

#include <string>
#include <vector>

#include "model/process_set.h"

namespace sonde {

struct ProcessStacks {
  ProcessInfo process;
  // The main thread first. Each runs from the innermost frame outwards, hidden frames too.
  std::vector<std::vector<Frame>> threads;
};

struct StackTree {
  struct Node {
    Frame frame;
    ProcessSet processes;
    std::vector<std::size_t> callees;  // in `nodes`, the one with the most processes first
  };
  std::vector<Node> nodes;  // the first has no frame, and its callees are the outermost frames

  // "together": all at one place. "mismatch": in different collectives. "straggler": some wait in
  // a collective that others have not reached. "apart": at different places, none a collective.
  std::string kind;
  // "ranks 0-2 wait in all_reduce at train.py:40; rank 3 is in load_batch at data.py:12"
  std::string summary;
};

// Whether the thread is in a call of torch.distributed, MPI or NCCL, and in no callback of the
// user's.
bool is_communicating(const std::vector<Frame>& frames);

// The summary is of the ranks' main threads, or of every process's if there are no ranks.
StackTree merge_stacks(const std::vector<ProcessStacks>& processes);

}  // namespace sonde
