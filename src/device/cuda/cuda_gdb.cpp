#include "device/cuda/cuda_gdb.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

using Kind = DeviceHalt::Kind;

constexpr std::string_view fault_signal = "CUDA_EXCEPTION_";
constexpr std::string_view assertion_signal = "CUDA_EXCEPTION_12";
constexpr std::string_view failed_call_signal = "CUDA API ERROR";
constexpr const char* query_focus = "-cuda-focus-query kernel block thread";

struct Trouble {
  std::string_view sign;
  std::string_view meaning;
  bool is_fatal = false;
};

constexpr std::string_view mismatch =
    "This cuda-gdb does not match the NVIDIA driver or the compiler, so kernels can't be debugged. "
    "Install the cuda-gdb of the CUDA version that nvidia-smi shows, or use --device none.";
constexpr std::string_view held =
    "cuda-gdb can't take the GPU: a display or another debugger may hold it, so its kernels can't "
    "be debugged. Free it, or choose another with CUDA_VISIBLE_DEVICES.";
constexpr std::string_view unreliable =
    "NVIDIA's driver reports an internal error in its debugger, so kernels may no longer stop. "
    "Check that TMPDIR can be written and executed, and that cuda-gdb matches the driver.";
constexpr std::string_view broken =
    "NVIDIA's driver reports an internal error in its debugger, and cuda-gdb can't go on. Check "
    "that cuda-gdb matches the driver, or use --device none.";
constexpr std::string_view crashed =
    "cuda-gdb has crashed. Version 13 does when a warp faults and then ends before the GPU has "
    "stopped. To find such a fault, use --check, or rebuild the kernel with -G.";
constexpr auto troubles = std::to_array<Trouble>({
    {"Debugger backend has encountered an error", unreliable},
    {"The CUDA driver has hit an internal error", unreliable},
    {"The application cannot be further debugged", broken, true},
    {"Fatal signal: ", crashed, true},
    {"unknown ABI version", mismatch, true},
    {"The CUDA driver is not compatible", mismatch},
    {"Incompatible CUDA driver", mismatch},
    {"The CUDA driver failed initialization", held},
    {"The CUDA driver initialization failed", held},
    {"CUDA devices cannot be used for debugging", held},
});

// The launch recorder asks these until they fail.
constexpr std::array own_calls = {"cuFuncGetParamInfo", "cuKernelGetParamInfo", "cuFuncGetName",
                                  "cuKernelGetName"};
// In the constant bank: from sm_100 on, on sm_90, and before it.
constexpr std::array parameter_offsets = {0x380, 0x210, 0x160};

constexpr std::array attach_failures = {
    "Failed to attach.",    "Failed to attach in time", "CUDA application cannot be debugged",
    "Attach failed due to", "Attaching not possible",   "does not support attaching",
    "watchdogged GPU"};

// "scale(data=0x7f00, n=100)", or with a namespace and template arguments such as <(int)4>.
std::string kernel_in(std::string_view invocation) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string name;
  for (int depth = 0; !invocation.empty(); invocation.remove_prefix(1)) {
    while (invocation.starts_with(anonymous)) invocation.remove_prefix(anonymous.size());
    if (invocation.empty() || (depth == 0 && invocation.front() == '(')) break;
    depth += invocation.front() == '<' ? 1 : invocation.front() == '>' ? -1 : 0;
    name += invocation.front();
  }
  return name;
}

// A row of threads can run through several blocks, and doesn't say which lie between. Nothing if
// `blocks` doesn't account for its count.
std::optional<std::vector<ThreadSpan>> spans_in(const gdb::MiValue& row, const Coordinates& size,
                                                const std::vector<Coordinates>& blocks) {
  const auto from = std::ranges::find(blocks, parse_coordinates(row["from_blockIdx"].text));
  const auto to = std::find(from, blocks.end(), parse_coordinates(row["to_blockIdx"].text));
  const auto first = parse_coordinates(row["from_threadIdx"].text);
  const auto last = parse_coordinates(row["to_threadIdx"].text);
  if (to == blocks.end() || !first || !last) return std::nullopt;
  const int line = row["line"].number();
  const auto count = static_cast<std::size_t>(row["count"].number());
  const ThreadSpan whole{*from, *first, *last, count, line > 0 ? row["filename"].text : "", line};
  if (from == to) return std::vector{whole};
  std::vector<ThreadSpan> spans;
  std::size_t counted = 0;
  for (auto block = from; block <= to; ++block) {
    ThreadSpan& span = spans.emplace_back(whole);
    span.block = *block;
    if (block != from) span.first = {};
    if (block != to) span.last = {size[0] - 1, size[1] - 1, size[2] - 1};
    span.count = number_in_block(span.last, size) - number_in_block(span.first, size) + 1;
    counted += span.count;
  }
  return counted == count ? std::optional(spans) : std::nullopt;
}

}  // namespace

// The back end has told gdb to pass every signal on in silence, and faults are signals to cuda-gdb.
void CudaGdb::prepare(bool /*precise_faults*/) {
  const std::string signals = client().run(gdb::console_command("info signals")).console;
  std::string names;
  for (const std::string_view line : split(signals, '\n')) {
    if (line.starts_with(fault_signal)) names.append(line.substr(0, line.find(' '))).append(" ");
  }
  client().run(gdb::console_command(fmt::format("handle {}stop print", names))).checked();
}

bool CudaGdb::tells_of_failed_attach(std::string_view line) {
  return std::ranges::any_of(attach_failures,
                             [&](const char* sign) { return contains(line, sign); });
}

DeviceHalt CudaGdb::open_core(const std::string& path, const std::string& /*executable*/) {
  const gdb::Answer answer = client().run(gdb::console_command("target cudacore " + path));
  answer.checked();
  DeviceHalt halt{.thread = thread_at(client().run(query_focus).fields["CudaFocus"])};
  for (const gdb::MiValue& lane : rows_of("lanes")) {
    const std::string& exception = lane["exception"].text;
    if (parse_coordinates(lane["threadIdx"].text) != halt.thread->thread) continue;
    if (exception.empty() || exception == "None") continue;
    halt.kind = Kind::fault;
    halt.description = exception;
    const gdb::Answer error_pc = client().run("-data-evaluate-expression \"(long)$errorpc\"");
    halt.fault_pc = parse_integer(error_pc.fields["value"].text).value_or(0);
  }
  return halt;
}

std::optional<DeviceHalt> CudaGdb::read_halt(const gdb::MiValue& stop) {
  const std::string& signal = stop["signal-name"].text;
  const std::string& meaning = stop["signal-meaning"].text;
  selected_ = selected_ || stop.has("CudaFocus");
  if (signal == failed_call_signal) {
    if (std::ranges::any_of(own_calls, [&](const char* name) { return contains(meaning, name); }))
      return DeviceHalt{Kind::interrupted};
    const std::size_t colon = meaning.find(": ");
    return DeviceHalt{.kind = Kind::failed_call,
                      .description = meaning.substr(colon != std::string::npos ? colon + 2 : 0)};
  }
  if (signal.starts_with(fault_signal)) {
    const gdb::MiValue focus =
        stop.has("CudaFocus") ? stop["CudaFocus"] : client().run(query_focus).fields["CudaFocus"];
    DeviceHalt halt{.kind = Kind::fault, .description = meaning};
    if (stop.has("message")) halt.description += ": " + stop["message"].text;
    halt.fault_pc = parse_hex(stop["pc"].text).value_or(0);
    halt.is_assertion = signal == assertion_signal;
    if (!focus.items.empty()) halt.thread = thread_at(focus);
    return halt;
  }
  if (!stop.has("CudaFocus")) return std::nullopt;
  DeviceHalt halt = plain_halt(stop);
  if (halt.kind != Kind::interrupted) halt.thread = thread_at(stop["CudaFocus"]);
  return halt;
}

// cuda-gdb names one thread, however many warps have arrived.
std::vector<ActiveWarp> CudaGdb::warps_at_breakpoints(const DeviceHalt& halt) {
  const KernelThread& named = halt.thread.value();
  std::vector<ActiveWarp> warps;
  for (const Launch& launch : launches()) {
    for (const gdb::MiValue& row : rows_of(fmt::format("warps kernel {}", launch.id))) {
      const auto block = parse_coordinates(row["blockIdx"].text);
      const auto active = parse_coordinates(row["threadIdx"].text);
      const std::uint64_t lanes = parse_hex(row["active_lanes_mask"].text).value_or(0);
      if (!block || !active || lanes == 0) continue;
      const std::size_t index = number_in_block(*active, launch.block) / launch.warp_size;
      ActiveWarp warp{{launch, *block, thread_numbered(index * launch.warp_size, launch.block)},
                      lanes,
                      parse_hex(row["active_physical_pc"].text).value_or(0)};
      const bool is_named = launch.id == named.launch.id && block == named.block &&
                            index == number_in_block(named.thread, launch.block) / launch.warp_size;
      warps.insert(is_named ? warps.begin() : warps.end(), std::move(warp));
    }
  }
  return warps;
}

DeviceTrouble CudaGdb::trouble_in(std::string_view line) const {
  const auto* const found = std::ranges::find_if(
      troubles, [&](const Trouble& each) { return contains(line, each.sign); });
  if (found == troubles.end()) return {};
  return {std::string(found->meaning), found->is_fatal};
}

// With no kernel on the GPU, the answer has no table.
std::vector<gdb::MiValue> CudaGdb::rows_of(const std::string& table) {
  const gdb::Answer answer = client().run("-cuda-info-" + table);
  const auto found = std::ranges::find_if(
      answer.fields.items, [](const gdb::MiValue& each) { return each.has("body"); });
  return found != answer.fields.items.end() ? (*found)["body"].items : std::vector<gdb::MiValue>{};
}

std::vector<Launch> CudaGdb::launches() {
  std::vector<Launch> launches;
  for (const gdb::MiValue& row : rows_of("kernels")) {
    launches.push_back({.id = static_cast<std::uint64_t>(row["kernel"].number()),
                        .kernel = kernel_in(row["invocation"].text),
                        .device = "cuda",
                        .grid = parse_coordinates(row["gridDim"].text).value_or(Coordinates{}),
                        .block = parse_coordinates(row["blockDim"].text).value_or(Coordinates{})});
  }
  return launches;
}

KernelThread CudaGdb::thread_at(const gdb::MiValue& focus) {
  const auto kernel = parse_integer(focus["kernel"].text);
  const auto block = parse_coordinates(focus["blockIdx"].text);
  const auto thread = parse_coordinates(focus["threadIdx"].text);
  for (const Launch& launch : launches()) {
    if (block && thread && kernel == static_cast<std::int64_t>(launch.id)) {
      return {launch, *block, *thread};
    }
  }
  throw Error(ErrorCode::unsupported, "cuda-gdb did not say which kernel thread it stopped in",
              "The host's threads can still be looked at; `kernels` lists what is on the GPU.");
}

// A GPU holds thousands of blocks, so they are asked about one by one only if they must be.
std::vector<ThreadSpan> CudaGdb::threads_of(const Launch& launch) {
  std::vector<Coordinates> blocks;
  client().run("-gdb-set cuda coalescing off");
  for (const gdb::MiValue& row : rows_of(fmt::format("blocks kernel {}", launch.id))) {
    if (const auto block = parse_coordinates(row["blockIdx"].text)) blocks.push_back(*block);
  }
  client().run("-gdb-set cuda coalescing on");
  std::vector<ThreadSpan> spans;
  const auto add = [&](const std::string& filter) {
    bool understood = true;
    for (const gdb::MiValue& row : rows_of(fmt::format("threads kernel {}{}", launch.id, filter))) {
      const std::optional<std::vector<ThreadSpan>> more = spans_in(row, launch.block, blocks);
      if (more) spans.insert(spans.end(), more->begin(), more->end());
      understood = understood && more;
    }
    return understood;
  };
  if (add({})) return spans;
  spans.clear();
  for (const Coordinates& block : blocks) add(" block " + to_string(block));
  return spans;
}

std::vector<ResidentKernel> CudaGdb::kernels() {
  std::vector<ResidentKernel> kernels;
  for (const Launch& launch : launches()) kernels.push_back({launch, threads_of(launch)});
  return kernels;
}

bool CudaGdb::has_thread(const KernelThread& thread) {
  try {
    select(thread, 0);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::wrong_state) throw;
    return false;
  }
  return true;
}

std::vector<std::string> CudaGdb::parameter_bytes(const Launch& launch, std::size_t size) {
  selected_ = true;
  if (!client().run(fmt::format("-cuda-focus-switch kernel {}", launch.id)).error.empty())
    return {};
  std::vector<std::string> copies;
  for (const int offset : parameter_offsets) {
    try {
      copies.push_back(
          bytes_of(fmt::format("*(@parameter unsigned char*){}@{}", offset, size), {}));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
    }
  }
  return copies;
}

std::string CudaGdb::select(const KernelThread& thread, std::size_t level) {
  selected_ = true;
  const std::vector<gdb::Answer> answers = client().run_all(
      {fmt::format("-cuda-focus-switch kernel {} block {} thread {}", thread.launch.id,
                   to_string(thread.block), to_string(thread.thread)),
       fmt::format("-stack-select-frame {}", level), query_focus});
  if (!answers[0].error.empty()) refuse_thread(thread);
  // Asked for a thread that is not there, cuda-gdb may settle for the nearest.
  const gdb::MiValue& focus = answers[2].fields["CudaFocus"];
  if (focus["kernel"].text != std::to_string(thread.launch.id) ||
      parse_coordinates(focus["blockIdx"].text) != thread.block ||
      parse_coordinates(focus["threadIdx"].text) != thread.thread) {
    refuse_thread(thread);
  }
  answers[1].checked();
  return {};
}

// Without a disassembler, cuda-gdb would begin the step and never report its end.
void CudaGdb::check_can_step() {
  const gdb::Answer answer = client().run("-data-disassemble -s $pc -e $pc+1 -- 0");
  if (answer.error.empty()) return;
  throw Error(ErrorCode::wrong_state, "cuda-gdb can't step this kernel: " + answer.error,
              "Put cuobjdump and nvdisasm on the PATH, or beside cuda-gdb.");
}

bool CudaGdb::stop_at_entries(bool wanted) {
  return client()
      .run(fmt::format("-gdb-set cuda break_on_launch {}", wanted ? "application" : "none"))
      .error.empty();
}

bool CudaGdb::stop_at_failed_calls(bool wanted) {
  return client()
      .run(fmt::format("-gdb-set cuda api_failures {}", wanted ? "stop" : "ignore"))
      .error.empty();
}

}  // namespace sonde
