#include "device/rocm/rocm_gdb.h"

#include <fmt/core.h>

#include <algorithm>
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

[[noreturn]] void refuse_wave() {
  throw Error(ErrorCode::unsupported, "rocgdb does not know which work-items this wave runs",
              "Start the program with HSA_ENABLE_DEBUG=1.");
}

}  // namespace

// A wave's fault is an ordinary signal, and no handler in the program sees it.
void RocmGdb::prepare(bool precise_faults) {
  client().run(gdb::console_command(fmt::format("handle{}stop print", faults))).checked();
  if (precise_faults) client().run("-gdb-set amdgpu precise-memory on");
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
  const std::vector<Wave> all = waves({});
  return all.empty() ? DeviceHalt{} : DeviceHalt{.thread = thread_in(all.front(), {})};
}

std::optional<DeviceHalt> RocmGdb::read_halt(const gdb::MiValue& stop) {
  if (stop.has("hiperr-code")) {
    return DeviceHalt{
        .kind = Kind::failed_call,
        .description = fmt::format("a HIP call returned {}: {}", stop["hiperr-name"].text,
                                   stop["hiperr-str"].text)};
  }
  if (!stop.has("thread-id") || stop["frame"]["arch"].text.starts_with("i386")) return std::nullopt;
  const std::vector<Wave> stopped = waves(stop["thread-id"].text);
  if (stopped.empty()) return std::nullopt;
  selected_ = true;
  DeviceHalt halt = plain_halt(stop);
  const std::string& signal = stop["signal-name"].text;
  if (!signal.empty() && contains(faults, " " + signal + " ")) {
    halt.kind = Kind::fault;
    halt.description = fmt::format("{}: {}", signal, stop["signal-meaning"].text);
  }
  if (halt.kind != Kind::interrupted) halt.thread = thread_in(stopped.front(), stop["lane-id"]);
  return halt;
}

DeviceTrouble RocmGdb::trouble_in(std::string_view line) const {
  if (!contains(line, "amd-dbgapi: ") || !contains(line, "warning")) return {};
  if (!contains(line, "not supported") && !contains(line, "unable to enable")) return {};
  return {
      "rocgdb can't debug this GPU: it does not match the driver, or another debugger holds it. "
      "Install the rocgdb of your ROCm version, or use --device none."};
}

std::vector<RocmGdb::Wave> RocmGdb::waves(const std::string& thread) {
  const gdb::Answer answer = client().run("-thread-info " + thread);
  std::vector<Wave> waves;
  for (const gdb::MiValue& each : answer.fields["threads"].items) {
    const std::string& target = each["target-id"].text;
    if (!target.starts_with("AMDGPU Wave")) continue;
    const auto dispatch = dispatch_in(target);
    const auto block = coordinates_between(target, '(', ')');
    if (dispatch && block) {
      waves.push_back({each["id"].number(), static_cast<std::uint64_t>(*dispatch), *block,
                       each["frame"]["fullname"].text, each["frame"]["line"].number()});
    } else if (!thread.empty()) {
      refuse_wave();
    }
  }
  return waves;
}

std::vector<RocmGdb::Lane> RocmGdb::lanes_of(const Wave& wave) {
  const gdb::Answer answer = client().run(fmt::format("-lane-info --thread {}", wave.id));
  std::vector<Lane> lanes;
  for (const gdb::MiValue& each : answer.checked().fields["lanes"].items) {
    const auto thread = coordinates_between(each["target-id"].text, '[', ']');
    const std::string& state = each["state"].text;
    if (thread && state != "U") lanes.push_back({each["id"].number(), *thread, state == "A"});
  }
  return lanes;
}

Launch RocmGdb::launch_of(const Wave& wave) {
  const std::vector<gdb::Answer> answers =
      client().run_all({"-dispatch-info", fmt::format("-stack-list-frames --thread {}", wave.id)});
  const std::vector<gdb::MiValue>& frames = answers[1].fields["stack"].items;
  for (const gdb::MiValue& dispatch : answers[0].fields["dispatches"].items) {
    if (dispatch_in(dispatch["target-id"].text) != static_cast<std::int64_t>(wave.dispatch))
      continue;
    Launch launch{.id = wave.dispatch,
                  .kernel = frames.empty() ? "??" : frames.back()["func"].text,
                  .device = "rocm",
                  .grid = size_in(dispatch["grid"]),
                  .block = size_in(dispatch["workgroup"]),
                  .warp_size = lanes_of(wave).size() > 32 ? 64U : 32U};
    // rocgdb counts work-items.
    for (std::size_t axis = 0; axis < launch.grid.size(); ++axis) {
      launch.grid.at(axis) = (launch.grid.at(axis) - 1) / launch.block.at(axis) + 1;
    }
    return launch;
  }
  refuse_wave();
}

// A fault names no lane, and then the first active one is meant.
KernelThread RocmGdb::thread_in(const Wave& wave, const gdb::MiValue& lane) {
  for (const Lane& each : lanes_of(wave)) {
    if (lane.text.empty() ? each.active : each.id == lane.number()) {
      return {launch_of(wave), wave.block, each.thread};
    }
  }
  refuse_wave();
}

std::vector<ResidentKernel> RocmGdb::kernels() {
  std::vector<ResidentKernel> kernels;
  for (const Wave& wave : waves({})) {
    auto kernel = std::ranges::find_if(
        kernels, [&](const ResidentKernel& each) { return each.launch.id == wave.dispatch; });
    if (kernel == kernels.end()) kernel = kernels.insert(kernel, {launch_of(wave)});
    std::optional<bool> active;
    for (const Lane& lane : lanes_of(wave)) {
      // Where an inactive lane will go on is not known.
      if (std::exchange(active, lane.active) != lane.active) {
        kernel->threads.push_back({wave.block,
                                   lane.thread,
                                   {},
                                   0,
                                   lane.active ? wave.file : "",
                                   lane.active ? wave.line : 0,
                                   lane.active});
      }
      kernel->threads.back().last = lane.thread;
      ++kernel->threads.back().count;
    }
  }
  return kernels;
}

// The lane is found by the position that rocgdb gives it now, so it can't be another's.
std::string RocmGdb::select(const KernelThread& thread, std::size_t level) {
  selected_ = true;
  for (const Wave& wave : waves({})) {
    if (wave.dispatch != thread.launch.id || wave.block != thread.block) continue;
    for (const Lane& lane : lanes_of(wave)) {
      if (lane.thread != thread.thread) continue;
      if (lane.active)
        return fmt::format("--thread {} --lane {} --frame {}", wave.id, lane.id, level);
      throw Error(ErrorCode::wrong_state,
                  fmt::format("thread {} is inactive: its wave is in a branch that it did not take",
                              to_string(thread.thread)),
                  "Step until the branches meet, or choose a thread that `kernels` gives a line.");
    }
  }
  refuse_thread(thread);
}

bool RocmGdb::stop_at_failed_calls(bool wanted) {
  if (!wanted) {
    client().run(fmt::format("-break-delete {}", std::exchange(error_catchpoint_, 0)));
    return true;
  }
  error_catchpoint_ = client().run("-catch-hiperr").fields["bkpt"]["number"].number();
  return error_catchpoint_ != 0;
}

}  // namespace sonde
