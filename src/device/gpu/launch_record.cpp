#include "device/gpu/launch_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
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
  if (seen.afresh) older_stacks_ = std::exchange(stacks_, {});
  stacks_[seen.stack] = std::move(kept);
  return seen.name != 0 ? memory.read_c_string(seen.name) : std::string();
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
  return record.name != 0 ? function_name(inferior_.memory.read_c_string(record.name)) : "??";
}

std::vector<Launch> LaunchRecord::launches() {
  std::vector<Launch> launches;
  for (const Record& record : records()) {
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
  if (record.grid != running.grid || record.block != running.block) return false;
  if (record.name == 0 || contains(running.kernel, "??")) return true;
  // The two spell template arguments differently.
  return unqualified_name(function_name(running.kernel.substr(0, running.kernel.find('(')))) ==
         unqualified_name(name_of(record));
}

LaunchOrigin LaunchRecord::origin_of(const Launch& running) {
  if (!log()) return {.caveat = "launches are recorded only in a program that Sonde started"};
  std::vector<Record> candidates = records();
  std::erase_if(candidates, [&](const Record& each) { return !may_be(each, running); });
  if (candidates.empty())
    return {.caveat = "its launch was not seen, or is no longer in the record"};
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
    return origin;
  }
  if (!waiting.empty()) candidates = waiting;
  LaunchOrigin origin{
      .frames = stack_of(candidates.back()).frames,
      .caveat = "the frames below were recorded at the launch, and have no variables"};
  const auto differs = [&](const Record& each) { return each.stack != candidates.back().stack; };
  if (std::ranges::none_of(candidates, differs)) return origin;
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
