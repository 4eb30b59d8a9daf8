#include "frontends/dap/references.h"

#include <fmt/format.h>

#include "base/error.h"

namespace sonde::dap {
namespace {

constexpr int above_every_host_thread = 1 << 24;

Error stale(const char* what, int id) {
  return {ErrorCode::wrong_state, fmt::format("there is no {} {}", what, id),
          "Its number held only until the program ran on."};
}

}  // namespace

Error still_running() {
  return {ErrorCode::wrong_state, "the program is running", "Pause it first."};
}

bool same_kernel_thread(const ThreadRef& a, const ThreadRef& b) {
  if (!a.kernel || !b.kernel) return !a.kernel && !b.kernel;
  return a.kernel->block == b.kernel->block && a.kernel->thread == b.kernel->thread;
}

const FrameRef* References::shown_frame(ProcessId process) const {
  const auto found = stopped_.find(process);
  return found == stopped_.end() ? nullptr : &found->second.shown;
}

std::vector<ProcessId> References::processes() const {
  std::vector<ProcessId> ids;
  for (const auto& [process, stopped] : stopped_) ids.push_back(process);
  return ids;
}

References::Stopped& References::require(ProcessId process) {
  const auto found = stopped_.find(process);
  if (found == stopped_.end()) throw still_running();
  return found->second;
}

int References::number_warp(const ThreadRef& thread) {
  auto& warps = require(thread.process).warps;
  for (const auto& [id, known] : warps) {
    if (known.thread == thread.thread && same_kernel_thread(known, thread)) return id;
  }
  return warps.emplace(above_every_host_thread + next_id_++, thread).first->first;
}

ThreadRef References::find_thread(Session& session, int id) const {
  for (const auto& [process, stopped] : stopped_) {
    if (stopped.shown.thread.thread == id) return stopped.shown.thread;
    if (stopped.warps.contains(id)) return stopped.warps.at(id);
  }
  for (const ProcessInfo& process : session.processes()) {
    for (const ThreadInfo& thread : session.threads(process.id)) {
      if (thread.id == id) return {process.id, id};
    }
  }
  throw Error(ErrorCode::wrong_state, fmt::format("there is no thread {}", id));
}

const NumberedStack& References::stack(Session& session, int thread_id) {
  const ThreadRef thread = find_thread(session, thread_id);
  auto& stacks = require(thread.process).stacks;
  if (!stacks.contains(thread_id)) {
    NumberedStack stack{thread, session.stack(thread), next_id_};
    next_id_ += static_cast<int>(stack.frames.size());
    stacks[thread_id] = std::move(stack);
  }
  return stacks[thread_id];
}

std::size_t References::top_of(const NumberedStack& stack) const {
  const FrameRef* shown = shown_frame(stack.thread.process);
  if (shown != nullptr && shown->thread.thread == stack.thread.thread &&
      same_kernel_thread(shown->thread, stack.thread) && shown->index < stack.frames.size()) {
    return shown->index;
  }
  return first_shown(stack.frames);
}

NumberedFrame References::top(Session& session, int thread_id) {
  const NumberedStack& numbered = stack(session, thread_id);
  if (numbered.frames.empty()) throw Error(ErrorCode::wrong_state, "the thread has no frames");
  return frame(numbered.first_id + static_cast<int>(top_of(numbered)));
}

NumberedFrame References::frame(int id) const {
  for (const auto& [process, stopped] : stopped_) {
    for (const auto& [thread, stack] : stopped.stacks) {
      if (id < stack.first_id) continue;
      const auto index = static_cast<std::size_t>(id - stack.first_id);
      if (index < stack.frames.size()) return {id, {stack.thread, index}, stack.frames[index]};
    }
  }
  throw stale("frame", id);
}

std::optional<FrameRef> References::python_frame_in(const std::string& file) const {
  for (const auto& [process, stopped] : stopped_) {
    for (const auto& [thread, stack] : stopped.stacks) {
      for (std::size_t index = 0; index < stack.frames.size(); ++index) {
        const Frame& each = stack.frames[index];
        if (each.kind == FrameKind::python && each.file == file) return {{stack.thread, index}};
      }
    }
  }
  return std::nullopt;
}

int References::add(Container container) {
  auto& containers = require(frame(container.frame_id).place.thread.process).containers;
  return containers.emplace(next_id_++, std::move(container)).first->first;
}

Container& References::container(int reference) {
  for (auto& [process, stopped] : stopped_) {
    if (stopped.containers.contains(reference)) return stopped.containers[reference];
  }
  throw stale("variable", reference);
}

}  // namespace sonde::dap
