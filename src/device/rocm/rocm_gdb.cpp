#include "device/rocm/rocm_gdb.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <regex>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

using Kind = DeviceHalt::Kind;

constexpr std::string_view faults = " SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT ";

// "AMDGPU Wave agent:queue:dispatch:wave (x,y,z)/n" or "AMDGPU Dispatch agent:queue:dispatch ...".
std::optional<std::int64_t> dispatch_in(std::string_view target_id) {
  const std::vector<std::string_view> words = split(target_id, ' ');
  if (words.size() < 3) return std::nullopt;
  const std::vector<std::string_view> ids = split(words[2], ':');
  return ids.size() >= 3 ? parse_integer(ids[2]) : std::nullopt;
}

std::optional<Coordinates> coordinates_between(std::string_view text, char open, char close) {
  const std::size_t start = text.find(open);
  if (start == std::string_view::npos) return std::nullopt;
  return parse_coordinates(text.substr(start, text.find(close, start) - start + 1));
}

// The manual shows a list, and the source writes a string. Either may have fewer than three.
Coordinates size_in(const gdb::MiValue& value) {
  std::vector<std::string_view> parts;
  for (const gdb::MiValue& item : value.items) parts.emplace_back(item.text);
  if (value.text.size() > 2) {
    parts = split(std::string_view(value.text).substr(1, value.text.size() - 2), ',');
  }
  Coordinates size = {1, 1, 1};
  for (std::size_t axis = 0; axis < std::min(parts.size(), size.size()); ++axis) {
    size.at(axis) =
        std::max(1U, static_cast<std::uint32_t>(parse_integer(parts[axis]).value_or(1)));
  }
  return size;
}

// Waves that began before an attach have no dispatch or position, unless the program was started
// with HSA_ENABLE_DEBUG=1. Those of one queue count as one launch, with this in its id.
constexpr std::uint64_t unplaced = std::uint64_t{1} << 40U;

// "1 8-15"
std::uint64_t lanes_in(std::string_view ranges) {
  std::uint64_t lanes = 0;
  for (const std::string_view range : split(ranges, ' ')) {
    const std::vector<std::string_view> ends = split(range, '-');
    if (ends.empty()) continue;
    const std::int64_t last = std::min<std::int64_t>(parse_integer(ends.back()).value_or(-1), 63);
    for (std::int64_t lane = parse_integer(ends.front()).value_or(0); lane <= last; ++lane)
      lanes |= std::uint64_t{1} << static_cast<unsigned>(lane);
  }
  return lanes;
}

// rocgdb knows these only from ROCm 7.11 on.
const std::regex& coordinate_names() {
  static const std::regex pattern(R"(\b(threadIdx|blockIdx|blockDim|gridDim)\s*\.\s*([xyz])\b)");
  return pattern;
}

}  // namespace

void RocmGdb::prepare(bool precise_faults) {
  has_precise_faults_ =
      precise_faults && client().run("-gdb-set amdgpu precise-memory on").error.empty();
}

// A code object is a shared library, and is loaded inside the launch that runs it. A breakpoint
// binds in time only if gdb reads the symbols of every library by itself, which costs it seconds.
void RocmGdb::prepare_to_resume(bool has_sites) {
  const auto set = [&](bool& setting, bool wanted, const char* name) {
    if (std::exchange(setting, wanted) != wanted)
      client().run(fmt::format("-gdb-set {} {}", name, wanted ? "on" : "off"));
  };
  if (has_sites && !reads_all_symbols_) read_code_objects();
  set(reads_all_symbols_, has_sites, "auto-solib-add");
  // Without it, gdb halts every wave to get each one past a breakpoint.
  set(displaces_steps_, has_sites && is_halted_in_wave_, "displaced-stepping");
}

void RocmGdb::read_code_objects() {
  if (reads_all_symbols_ || std::exchange(has_read_code_objects_, true)) return;
  client().run_all({gdb::console_command("sharedlibrary ^file://"),
                    gdb::console_command("sharedlibrary ^memory://")});
}

void RocmGdb::forget_stop() {
  has_read_code_objects_ = is_halted_in_wave_ = false;
  launches_.clear();
  found_.clear();
}

// For a wave that faulted, rocgdb says "Thread 7 (AMDGPU Wave ...) stopped because of SIGSEGV."
DeviceHalt RocmGdb::open_core(const std::string& path, const std::string& executable) {
  constexpr std::string_view because = ") stopped because of ";
  client().run("-file-exec-and-symbols " + gdb::mi_quote(executable));
  const gdb::Answer answer = client().run(gdb::console_command("core-file " + path));
  for (const std::string_view line : split(answer.checked().console, '\n')) {
    const std::size_t cause = line.find(because);
    if (!line.starts_with("Thread ") || cause == std::string_view::npos) continue;
    const std::vector<Wave> faulted = waves(std::string(split(line, ' ')[1]));
    if (faulted.empty()) continue;
    const std::string_view signal = line.substr(cause + because.size());
    return {.kind = Kind::fault,
            .thread = thread_in(faulted.front(), {}),
            .description = std::string(signal.substr(0, signal.find('.')))};
  }
  const std::vector<Wave> all = find_waves("");
  return all.empty() ? DeviceHalt{} : DeviceHalt{.thread = thread_in(all.front(), {})};
}

std::optional<DeviceHalt> RocmGdb::read_halt(const gdb::MiValue& stop) {
  if (stop.has("hiperr-code")) {
    return DeviceHalt{
        .kind = Kind::failed_call,
        .description = fmt::format("a HIP call returned {}: {}", stop["hiperr-name"].text,
                                   stop["hiperr-str"].text)};
  }
  if (!stop["frame"]["arch"].text.starts_with("amdgcn")) return std::nullopt;
  const std::vector<Wave> stopped = waves(stop["thread-id"].text);
  if (stopped.empty()) return std::nullopt;
  selected_ = is_halted_in_wave_ = true;
  DeviceHalt halt = plain_halt(stop);
  halt.hit_lanes = lanes_in(stop["hit-lanes"].text);
  const std::string& signal = stop["signal-name"].text;
  if (!signal.empty() && contains(faults, " " + signal + " ")) {
    halt.kind = Kind::fault;
    halt.description = fmt::format("{}: {}", signal, stop["signal-meaning"].text);
    if (signal == "SIGABRT") halt.description += ", as by a failed assert";
    halt.is_imprecise = !has_precise_faults_ && (signal == "SIGSEGV" || signal == "SIGBUS");
  }
  // The lane of a fault is only the one that was selected last, and may be inactive.
  std::optional<std::size_t> lane;
  if (stop.has("lane-id") && halt.kind != Kind::fault) lane = stop["lane-id"].number();
  if (halt.kind != Kind::interrupted) halt.thread = thread_in(stopped.front(), lane);
  return halt;
}

// Each wave reports its own hit.
std::vector<ActiveWarp> RocmGdb::warps_at_breakpoints(const DeviceHalt& halt) {
  const Wave wave = wave_of(halt.thread.value()).value();
  const std::uint64_t lanes = halt.hit_lanes != 0 ? halt.hit_lanes : active_lanes({wave}).front();
  return {{thread_in(wave, 0), lanes, halt.pc, halt.hit_lanes != 0}};
}

DeviceTrouble RocmGdb::trouble_in(std::string_view line) const {
  constexpr std::array signs = {"not supported", "unable to enable", "will not be available"};
  if (!contains(line, "amd-dbgapi: ") ||
      std::ranges::none_of(signs, [&](const char* sign) { return contains(line, sign); }))
    return {};
  return {
      "rocgdb can't debug this GPU: it does not match the driver, or another debugger holds it. "
      "Install the rocgdb of your ROCm version, or use --device none."};
}

// "AMDGPU Wave agent:queue:dispatch:wave (x,y,z)/n"
std::optional<RocmGdb::Wave> RocmGdb::parse_wave(int id, std::string_view target_id) {
  const std::vector<std::string_view> words = split(target_id, ' ');
  if (!target_id.starts_with("AMDGPU Wave ") || words.size() < 4) return std::nullopt;
  const std::vector<std::string_view> ids = split(words[2], ':');
  const std::vector<std::string_view> position = split(words[3], '/');
  if (ids.size() != 4 || position.size() != 2) return std::nullopt;
  const auto number = [](std::string_view text) {
    return static_cast<std::uint32_t>(parse_integer(text).value_or(0));
  };
  const std::optional<Coordinates> block = parse_coordinates(position[0]);
  if (!block || ids[2] == "?") return Wave{id, unplaced | number(ids[1]), {number(ids[3]), 0, 0}};
  return Wave{id, number(ids[2]), *block, number(position[1])};
}

std::vector<RocmGdb::Wave> RocmGdb::waves(const std::string& thread) {
  read_code_objects();
  const gdb::Answer answer = client().run("-thread-info " + thread);
  std::vector<Wave> waves;
  for (const gdb::MiValue& each : answer.fields["threads"].items) {
    std::optional<Wave> wave = parse_wave(each["id"].number(), each["target-id"].text);
    if (!wave) continue;
    wave->file = each["frame"]["fullname"].text;
    wave->line = each["frame"]["line"].number();
    waves.push_back(std::move(*wave));
  }
  return waves;
}

// "Thread 7 has target id 'AMDGPU Wave 1:2:5:1 (0,0,0)/0'"
std::vector<RocmGdb::Wave> RocmGdb::find_waves(const std::string& pattern) {
  if (const auto known = found_.find(pattern); known != found_.end()) return known->second;
  read_code_objects();
  const std::string command = "thread find AMDGPU Wave.*" + pattern;
  const std::string found = client().run(gdb::console_command(command)).console;
  std::vector<Wave> waves;
  for (const std::string_view line : split(found, '\n')) {
    const std::vector<std::string_view> parts = split(line, '\'');
    if (parts.size() < 2 || !contains(parts[0], " has target id ")) continue;
    const auto id = static_cast<int>(parse_integer(split(parts[0], ' ')[1]).value_or(0));
    if (std::optional<Wave> wave = parse_wave(id, parts[1])) waves.push_back(std::move(*wave));
  }
  return found_[pattern] = waves;
}

std::optional<RocmGdb::Wave> RocmGdb::wave_of(const KernelThread& thread) {
  const Launch& launch = thread.launch;
  const auto& [x, y, z] = thread.block;
  const std::string pattern = (launch.id & unplaced) != 0
                                  ? fmt::format(":{} .[?]", x)
                                  : fmt::format(":{}:[0-9]* .{},{},{}./", launch.id, x, y, z);
  const std::size_t index = number_in_block(thread.thread, launch.block) / launch.warp_size;
  for (const Wave& wave : find_waves(pattern)) {
    if (wave.launch == launch.id && wave.block == thread.block && wave.index == index) return wave;
  }
  return std::nullopt;
}

std::vector<std::uint64_t> RocmGdb::active_lanes(const std::vector<Wave>& waves) {
  std::vector<std::string> commands;
  commands.reserve(waves.size());
  for (const Wave& wave : waves)
    commands.push_back(fmt::format("-data-evaluate-expression --thread {} $exec", wave.id));
  selected_ = true;
  std::vector<std::uint64_t> masks;
  for (const gdb::Answer& answer : client().run_all(commands))
    masks.push_back(std::strtoull(answer.checked().fields["value"].text.c_str(), nullptr, 0));
  return masks;
}

const Launch& RocmGdb::launch_of(const Wave& wave) {
  if (const auto known = launches_.find(wave.launch); known != launches_.end())
    return known->second;
  selected_ = true;
  const std::vector<gdb::Answer> answers = client().run_all(
      {"-dispatch-info", fmt::format("-stack-list-frames --thread {}", wave.id),
       fmt::format("-data-evaluate-expression --thread {} sizeof($exec)", wave.id)});
  const std::vector<gdb::MiValue>& frames = answers[1].fields["stack"].items;
  const std::uint32_t lanes = answers[2].fields["value"].number() == 4 ? 32 : 64;
  Launch launch{.id = wave.launch,
                .kernel = frames.empty() ? "??" : frames.back()["func"].text,
                .device = "rocm",
                .grid = {1, 1, 1},
                .block = {lanes, 1, 1},
                .warp_size = lanes};
  if ((wave.launch & unplaced) != 0) {
    for (const Wave& each : find_waves("[?]"))
      launch.grid[0] = std::max(launch.grid[0], each.block[0] + 1);
  }
  for (const gdb::MiValue& dispatch : answers[0].fields["dispatches"].items) {
    if (dispatch_in(dispatch["target-id"].text) != static_cast<std::int64_t>(wave.launch)) continue;
    launch.grid = size_in(dispatch["grid"]);
    launch.block = size_in(dispatch["workgroup"]);
    // rocgdb counts work-items.
    for (std::size_t axis = 0; axis < launch.grid.size(); ++axis)
      launch.grid.at(axis) = (launch.grid.at(axis) - 1) / launch.block.at(axis) + 1;
  }
  return launches_[wave.launch] = launch;
}

KernelThread RocmGdb::thread_in(const Wave& wave, std::optional<std::size_t> lane) {
  const Launch& launch = launch_of(wave);
  if (!lane) lane = std::countr_zero(active_lanes({wave}).front()) % launch.warp_size;
  return {launch, wave.block, thread_numbered(wave.index * launch.warp_size + *lane, launch.block)};
}

std::optional<KernelThread> RocmGdb::first_thread_in(const SourceFilter& is_wanted) {
  if (!has_kernels()) return std::nullopt;
  for (const Wave& wave : waves({})) {
    if (is_wanted(wave.file, wave.line)) return thread_in(wave, {});
  }
  return std::nullopt;
}

std::vector<ResidentKernel> RocmGdb::kernels() {
  std::vector<ResidentKernel> kernels;
  const std::vector<Wave> all = waves({});
  const std::vector<std::uint64_t> masks = active_lanes(all);
  for (std::size_t which = 0; which < all.size(); ++which) {
    const Wave& wave = all[which];
    auto kernel = std::ranges::find_if(
        kernels, [&](const ResidentKernel& each) { return each.launch.id == wave.launch; });
    if (kernel == kernels.end()) kernel = kernels.insert(kernel, {launch_of(wave)});
    const Launch& launch = kernel->launch;
    const std::size_t first = wave.index * launch.warp_size;
    const std::size_t end = std::min(first + launch.warp_size, threads_in(launch.block));
    std::optional<bool> was_active;
    for (std::size_t number = first; number < end; ++number) {
      const Coordinates thread = thread_numbered(number, launch.block);
      const bool active = (masks[which] >> (number - first) & 1U) != 0;
      // Where an inactive lane will go on is not known.
      if (std::exchange(was_active, active) != active) {
        kernel->threads.push_back(
            {wave.block, thread, {}, 0, active ? wave.file : "", active ? wave.line : 0, active});
      }
      kernel->threads.back().last = thread;
      ++kernel->threads.back().count;
    }
  }
  return kernels;
}

// A work-group at the grid's edge may be smaller than the others, so rocgdb must confirm the lane.
std::string RocmGdb::select(const KernelThread& thread, std::size_t level) {
  const std::optional<Wave> wave = wave_of(thread);
  if (!wave) refuse_thread(thread);
  selected_ = true;
  const std::size_t lane =
      number_in_block(thread.thread, thread.launch.block) % thread.launch.warp_size;
  const gdb::Answer answer = client().run(fmt::format("-lane-info --thread {} {}", wave->id, lane));
  for (const gdb::MiValue& each : answer.fields["lanes"].items) {
    const auto position = coordinates_between(each["target-id"].text, '[', ']');
    if (each["id"].text != std::to_string(lane) ||
        position.value_or(thread.thread) != thread.thread)
      continue;
    if (each["state"].text == "A")
      return fmt::format("--thread {} --lane {} --frame {}", wave->id, lane, level);
    throw Error(ErrorCode::wrong_state,
                fmt::format("thread {} is inactive: its wave is in a branch that it did not take",
                            to_string(thread.thread)),
                "Step until the branches meet, or choose a thread that `kernels` gives a line.");
  }
  refuse_thread(thread);
}

std::string RocmGdb::caveat_for(const Launch& launch) const {
  if ((launch.id & unplaced) == 0) return {};
  return "its position is not known, so the block shown is its wave's number and the thread is its "
         "lane; start the program with HSA_ENABLE_DEBUG=1";
}

bool RocmGdb::can_test(std::string_view condition) const {
  return !std::regex_search(condition.begin(), condition.end(), coordinate_names());
}

std::string RocmGdb::translate(const std::string& expression, const KernelThread& thread) const {
  if ((thread.launch.id & unplaced) != 0) return expression;
  const std::map<std::string, Coordinates> known = {{"threadIdx", thread.thread},
                                                    {"blockIdx", thread.block},
                                                    {"blockDim", thread.launch.block},
                                                    {"gridDim", thread.launch.grid}};
  std::string translated;
  std::string rest = expression;
  for (std::smatch found; std::regex_search(rest, found, coordinate_names());
       rest = found.suffix()) {
    const auto axis = static_cast<std::size_t>(found.str(2).front() - 'x');
    translated += fmt::format("{}{}u", found.prefix().str(), known.at(found.str(1)).at(axis));
  }
  return translated + rest;
}

bool RocmGdb::stop_at_failed_calls(bool wanted) {
  if (!wanted) {
    client().run(fmt::format("-break-delete {}", std::exchange(error_catchpoint_, 0)));
    return true;
  }
  // It is a breakpoint on a function of the runtime's.
  client().run(gdb::console_command("sharedlibrary libamdhip64"));
  error_catchpoint_ = client().run("-catch-hiperr").fields["bkpt"]["number"].number();
  return error_catchpoint_ != 0;
}

}  // namespace sonde
