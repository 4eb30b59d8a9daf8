#include "frontends/commands/warps.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "frontends/commands/lanes.h"

namespace sonde::commands {
namespace {

std::string name_in_block(std::size_t number, const Coordinates& size) {
  return to_string(thread_numbered(number, size));
}

}  // namespace

ThreadRef current_kernel_thread(CommandContext& context) {
  ThreadRef selected = context.focus().thread;
  if (selected.kernel) return selected;
  const Stop* stop = context.stops().of(selected.process);
  if (stop != nullptr && stop->frame.thread.kernel) return stop->frame.thread;
  for (const RunningKernel& kernel : context.session().kernels(selected.process)) {
    const auto live = std::ranges::find(kernel.threads, "stopped", &KernelThreadRange::state);
    if (live == kernel.threads.end() || kernel.launch.device == "cpu" ||
        kernel.launch.device == "simulator")
      continue;
    return {selected.process, selected.thread,
            KernelThread{kernel.launch, live->block, live->first}};
  }
  throw Error(ErrorCode::wrong_state, "this thread is not in a kernel",
              "Stop in one first, with `break KERNEL` or `catch launch`.");
}

std::vector<Variable> list_warps(CommandContext& context) {
  const ThreadRef thread = current_kernel_thread(context);
  const KernelThread& own = thread.kernel.value();
  const Coordinates& size = own.launch.block;
  const std::size_t width = own.launch.warp_size;
  const std::vector<std::string> states = states_in_block(context.session(), thread.process, own);
  std::vector<Variable> rows;
  for (std::size_t first = 0; first < states.size(); first += width) {
    const std::size_t end = std::min(first + width, states.size());
    const std::span<const std::string> lanes(&states[first], end - first);
    std::vector<std::string> groups;
    for (auto lane = lanes.begin(); lane != lanes.end(); ++lane) {
      if (std::find(lanes.begin(), lane, *lane) != lane) continue;
      groups.push_back(fmt::format("{} {}", std::ranges::count(lanes, *lane), *lane));
    }
    const bool is_selected = number_in_block(own.thread, size) / width == first / width;
    rows.push_back({fmt::format("{}warp {}", is_selected ? "* " : "", first / width),
                    {.text = fmt::format("{} to {}: {}", name_in_block(first, size),
                                         name_in_block(end - 1, size), fmt::join(groups, ", "))}});
  }
  return rows;
}

std::vector<Variable> list_lanes(CommandContext& context) {
  const ThreadRef thread = current_kernel_thread(context);
  const KernelThread& own = thread.kernel.value();
  const std::size_t width = own.launch.warp_size;
  const std::vector<std::string> states = states_in_block(context.session(), thread.process, own);
  const std::size_t first = number_in_block(own.thread, own.launch.block) / width * width;
  std::vector<Variable> rows;
  for (std::size_t at = first; at < std::min(first + width, states.size()); ++at) {
    rows.push_back({name_in_block(at, own.launch.block),
                    {.text = fmt::format("lane {}: {}", at - first, states[at])}});
  }
  return rows;
}

}  // namespace sonde::commands
