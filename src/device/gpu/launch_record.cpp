#include "device/gpu/launch_record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <set>
#include <span>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "stack/python_frames.h"
#include "target/arch/arch.h"
#include "target/names.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using launches::Log;
using launches::Record;

constexpr std::size_t most_candidates = 6;
constexpr std::size_t most_listed = 256;

std::optional<Frame> place_in(const Stack& stack) {
  std::optional<Frame> native;
  for (const StackFrame& frame : stack.frames) {
    if (frame.is_users && frame.python) return frame.shown;
    if (frame.is_users && !native) native = frame.shown;
  }
  return native;
}

}  // namespace

std::optional<Address> LaunchRecord::log() {
  const ModulePtr agent =
      inferior_.agent ? inferior_.modules().at(inferior_.agent->marker_trap) : nullptr;
  return agent ? agent->exported(launches::log_symbol) : std::nullopt;
}

void LaunchRecord::set_watch(bool follow, bool announce) {
  const std::optional<Address> address = log();
  if (!address) return;
  inferior_.memory.write(*address + offsetof(Log, follow), follow);
  inferior_.memory.write(*address + offsetof(Log, announce), announce);
}

std::string LaunchRecord::take_launch_event(Address launch_event) {
  const Memory& memory = inferior_.memory;
  const auto seen = memory.read<launches::LaunchEvent>(launch_event);
  // getcontext keeps only these, and its pc is a return address.
  const Registers saved = arch::registers_in_signal_context(memory, seen.context);
  Registers registers{.interrupted = false};
  for (const std::size_t each : arch::callee_saved_registers)
    registers.set(each, saved.values.at(each));
  registers.set(arch::sp_register, saved.sp());
  registers.set(arch::pc_register, saved.pc());
  Stack stack{.machine = unwind(memory, inferior_.modules(), registers)};
  const cpython::Interpreter* python = inferior_.python();
  merge_frames(stack,
               python != nullptr ? python_frames_of(*python, python->threads(), memory,
                                                    seen.pthread, stack.machine)
                                 : cpython::PythonStack{},
               inferior_.user_code, procfs::working_folder(inferior_.id));
  KeptStack kept{.place = place_in(stack)};
  for (const StackFrame& frame : stack.frames) {
    if (frame.shown.glue != "Sonde") kept.frames.push_back(frame.shown);
  }
  if (seen.backward_caller != 0) add_backward_caller(kept, seen.backward_caller);
  if (seen.afresh) older_stacks_ = std::exchange(stacks_, {});
  stacks_[seen.stack] = std::move(kept);
  return seen.name != 0 ? memory.read_c_string(seen.name) : std::string();
}

void LaunchRecord::add_backward_caller(KeptStack& kept, Address thread_state) const {
  const cpython::Interpreter* python = inferior_.python();
  if (python == nullptr) return;
  // The thread is running, so its native frames can't be read. One stands in for them.
  Stack stack;
  stack.machine.resize(1);
  for (const cpython::PythonThread& thread : python->threads()) {
    if (thread.state != thread_state) continue;
    merge_frames(stack, python->stack(thread), inferior_.user_code,
                 procfs::working_folder(inferior_.id));
  }
  std::erase_if(stack.frames, [](const StackFrame& each) { return !each.python; });
  if (stack.frames.empty() || !contains(stack.frames.front().shown.file, "/torch/autograd/"))
    return;
  kept.backward_place = place_in(stack);
  if (!kept.place || kept.place->kind != FrameKind::python) kept.place = kept.backward_place;
  for (StackFrame& frame : stack.frames) {
    frame.shown.caveat.clear();
    kept.frames.push_back(frame.shown);
  }
}

std::vector<Record> LaunchRecord::unfinished(std::vector<Record> records) {
  if (records.empty()) return records;
  const auto waits = inferior_.memory.read<launches::Waits>(log().value() + offsetof(Log, waits));
  const bool serialized = is_serialized();
  std::erase_if(records, [&](const Record& each) {
    const auto was_waited_for = [&](std::uint64_t stream) {
      return waits.latest(launches::queue_key(each.context, stream, each.thread)) >= each.next_wait;
    };
    return !each.in_call && (serialized || each.followed || was_waited_for(each.stream) ||
                             was_waited_for(launches::all_streams));
  });
  return records;
}

bool LaunchRecord::may_have_queued_kernels() {
  const std::vector<Record> open = unfinished(records());
  return !open.empty() && open.back().serial > settled_;
}

void LaunchRecord::note_stop(const std::function<bool()>& has_kernels) {
  const std::vector<Record> open = unfinished(records());
  const bool is_idle = !open.empty() && open.back().serial > settled_ && !has_kernels();
  if (is_idle) settled_ = std::max(settled_, idle_once_);
  idle_once_ = is_idle ? open.back().serial - (open.back().in_call ? 1 : 0) : 0;
}

std::vector<Record> LaunchRecord::records() {
  const std::optional<Address> address = log();
  const std::optional<Log> read = address ? inferior_.memory.try_read<Log>(*address) : std::nullopt;
  if (!read) return {};
  std::vector<Record> records(read->records.begin(), read->records.end());
  std::erase_if(records, [](const Record& each) { return each.serial == 0; });
  std::ranges::sort(records, {}, &Record::serial);
  return records;
}

const LaunchRecord::KeptStack& LaunchRecord::stack_of(const Record& record) const {
  static const KeptStack forgotten;
  for (const auto* stacks : {&stacks_, &older_stacks_}) {
    if (const auto found = stacks->find(record.stack); found != stacks->end()) return found->second;
  }
  return forgotten;
}

std::string LaunchRecord::name_of(const Record& record) const {
  if (record.is_graph) return "<graph>";
  if (record.name == 0) return "??";
  const auto [known, is_new] = names_.try_emplace(record.name);
  if (is_new) known->second = function_name(inferior_.memory.read_c_string(record.name));
  return known->second;
}

std::vector<Launch> LaunchRecord::launches() {
  std::vector<Launch> launches;
  const std::vector<Record> all = records();
  for (const Record& record : std::span(all).last(std::min(all.size(), most_listed))) {
    const Frame place = stack_of(record).place.value_or(Frame{});
    launches.push_back({.id = record.serial,
                        .kernel = name_of(record),
                        .device = device_,
                        .grid = record.grid,
                        .block = record.block,
                        .stream = record.stream,
                        .file = place.file,
                        .line = place.line});
  }
  return launches;
}

std::string LaunchRecord::under_way(ThreadId thread) {
  for (const Record& record : records()) {
    if (!record.in_call || record.thread != thread) continue;
    if (record.is_graph) return "a graph";
    return fmt::format("{}<<<{},{}>>>", name_of(record), to_string(record.grid),
                       to_string(record.block));
  }
  // Before the driver is reached there is only the kernel's stub, which is the outermost of these.
  constexpr std::string_view stub_mark = "__device_stub__";
  std::string name;
  for (const StackFrame& frame : inferior_.stack({inferior_.id, thread}).frames) {
    if (frame.shown.glue != "the launch" || contains(frame.shown.function, "LaunchKernel"))
      continue;
    name = frame.shown.function;
  }
  if (const std::size_t mark = name.find(stub_mark); mark != std::string::npos) {
    name.erase(mark, stub_mark.size());
  }
  return name;
}

bool LaunchRecord::is_serialized() const {
  const std::string text = procfs::environment(inferior_.id);
  const std::vector<std::string_view> entries = split(text, '\0');
  return std::ranges::count(
             entries, device_ == "cuda" ? "CUDA_LAUNCH_BLOCKING=1" : "AMD_SERIALIZE_KERNEL=3") > 0;
}

// The GPU doesn't say which call a kernel came from, and what a graph holds can't be seen.
bool LaunchRecord::may_be(const Record& record, const Launch& running) const {
  if (record.is_graph) return true;
  const bool has_geometry = threads_in(running.block) > 0;
  if (has_geometry && (record.grid != running.grid || record.block != running.block)) return false;
  if (record.name == 0 || contains(running.kernel, "??")) return true;
  // The two spell template arguments differently.
  return unqualified_name(function_name(running.kernel.substr(0, running.kernel.find('(')))) ==
         unqualified_name(name_of(record));
}

// A training job launches one kernel from many lines, but seldom with the same arguments. If none
// has the kernel's, they were not read rightly, and all stay.
void LaunchRecord::keep_same_arguments(std::vector<Record>& candidates, const Launch& running,
                                       VendorGdb& gdb) const {
  std::map<Address, std::set<std::uint64_t>> digests;  // for each layout of the parameters
  const auto is_same = [&](const Record& record) {
    if (record.parameter_count == 0) return false;
    const auto [known, is_new] = digests.try_emplace(record.parameters);
    if (!is_new) return known->second.contains(record.arguments);
    std::vector<launches::Parameter> layout;
    for (std::size_t at = 0; at < record.parameter_count; ++at) {
      layout.push_back(inferior_.memory.read<launches::Parameter>(
          record.parameters + at * sizeof(launches::Parameter)));
    }
    const std::size_t size = std::size_t{layout.back().offset} + layout.back().size;
    for (const std::string& bytes : gdb.parameter_bytes(running, size)) {
      if (bytes.size() != size) continue;
      std::uint64_t digest = 0;
      for (const launches::Parameter& each : layout)
        digest = launches::digest_with(digest, bytes.data() + each.offset, each.size);
      known->second.insert(digest);
    }
    return known->second.contains(record.arguments);
  };
  if (std::ranges::none_of(candidates, is_same)) return;
  std::erase_if(candidates,
                [&](const Record& each) { return each.parameter_count > 0 && !is_same(each); });
}

LaunchOrigin LaunchRecord::origin_of(const Launch& running, VendorGdb& gdb) {
  if (!log()) return {.caveat = "it was launched before Sonde began to record launches"};
  std::vector<Record> candidates = records();
  std::erase_if(candidates, [&](const Record& each) { return !may_be(each, running); });
  if (candidates.empty())
    return {.caveat = "its launch was not seen, or is no longer in the record"};
  // What a graph holds was launched into it long ago, and those lines are worth naming.
  const std::vector<Record> open = unfinished(candidates);
  if (!open.empty() && std::ranges::none_of(open, &Record::is_graph)) candidates = open;
  const auto differs = [&](const Record& each) { return each.stack != candidates.back().stack; };
  if (threads_in(running.block) > 0 && std::ranges::any_of(candidates, differs))
    keep_same_arguments(candidates, running, gdb);
  std::vector<Record> waiting = candidates;
  const bool serialized = is_serialized();
  std::erase_if(waiting, [&](const Record& each) {
    return !each.in_call || !(serialized || each.followed || candidates.size() == 1);
  });
  if (waiting.size() == 1) {
    LaunchOrigin origin{.waiting = waiting.front().thread};
    for (const StackFrame& frame : inferior_.stack({inferior_.id, origin.waiting}).frames) {
      origin.frames.push_back(frame.shown);
    }
    if (const std::optional<Frame>& place = stack_of(waiting.front()).backward_place) {
      origin.caveat = fmt::format("it is part of the backward pass that {}:{} began",
                                  base_name(place->file), place->line);
    }
    return origin;
  }
  if (!waiting.empty()) candidates = waiting;
  LaunchOrigin origin{
      .frames = stack_of(candidates.back()).frames,
      .caveat = "the frames below were recorded at the launch, and have no variables"};
  if (std::ranges::none_of(candidates, differs)) {
    origin.place = stack_of(candidates.back()).place;
    return origin;
  }
  std::vector<std::string> places;
  for (auto each = candidates.rbegin(); each != candidates.rend(); ++each) {
    const std::optional<Frame>& place = stack_of(*each).place;
    const std::string text =
        (place ? fmt::format("{}:{}", base_name(place->file), place->line) : "a library") +
        (each->is_graph ? " (a graph)" : "");
    if (std::ranges::count(places, text) == 0) places.push_back(text);
  }
  const bool cut = places.size() > most_candidates;
  if (cut) places.resize(most_candidates);
  origin.caveat = fmt::format(
      "its launch is not certain: it may be from {}{}. The frames below were recorded at the "
      "latest; --serialize makes it certain",
      fmt::join(places, ", "), cut ? " or elsewhere" : "");
  return origin;
}

}  // namespace sonde
