#include "device/cuda/cuda_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

using Kind = DeviceHalt::Kind;

constexpr std::string_view fault_signal = "CUDA_EXCEPTION_";
constexpr std::string_view failed_call_signal = "CUDA API ERROR";
constexpr const char* query_focus = "-cuda-focus-query kernel block thread";

struct Trouble {
  std::string_view sign;
  std::string_view meaning;
};

constexpr std::string_view mismatch =
    "This cuda-gdb does not match the NVIDIA driver or the compiler, so kernels can't be debugged. "
    "Install the cuda-gdb of the CUDA version that nvidia-smi shows, or use --device none.";
constexpr std::string_view held =
    "cuda-gdb can't take the GPU: a display or another debugger may hold it, so its kernels can't "
    "be debugged. Free it, or choose another with CUDA_VISIBLE_DEVICES.";
constexpr auto troubles = std::to_array<Trouble>({
    {"unknown ABI version", mismatch},
    {"Incompatible CUDA driver", mismatch},
    {"The CUDA driver failed initialization", held},
    {"The CUDA driver initialization failed", held},
    {"CUDA devices cannot be used for debugging", held},
});

// "scale(,args=[...])", or with a namespace and template arguments.
std::string kernel_in(std::string_view invocation) {
  const std::size_t arguments = invocation.find("(,args=");
  return std::string(
      invocation.substr(0, arguments != std::string_view::npos ? arguments : invocation.find('(')));
}

}  // namespace

// The tracer has told gdb to pass every signal on in silence, and faults are signals to cuda-gdb.
void CudaDevice::prepare(bool /*precise_faults*/) {
  const std::string signals = client().run(gdb::console_command("info signals")).console;
  std::string names;
  for (const std::string_view line : split(signals, '\n')) {
    if (line.starts_with(fault_signal)) names.append(line.substr(0, line.find(' '))).append(" ");
  }
  client().run(gdb::console_command(fmt::format("handle {}stop print", names))).checked();
}

DeviceHalt CudaDevice::open_core(const std::string& path) {
  const gdb::Answer answer = client().run(gdb::console_command("target cudacore " + path));
  answer.checked();
  DeviceHalt halt{.thread = thread_at(client().run(query_focus).fields["CudaFocus"])};
  for (const gdb::MiValue& lane : rows_of("lanes")) {
    const std::string& exception = lane["exception"].text;
    if (parse_coordinates(lane["threadIdx"].text) != halt.thread->thread) continue;
    if (exception.empty() || exception == "None") continue;
    halt.kind = Kind::fault;
    halt.description = exception;
  }
  return halt;
}

std::optional<DeviceHalt> CudaDevice::read_halt(const gdb::MiValue& stop) {
  const std::string& signal = stop["signal-name"].text;
  const std::string& meaning = stop["signal-meaning"].text;
  selected_ = selected_ || stop.has("CudaFocus");
  if (signal == failed_call_signal) {
    const std::size_t colon = meaning.find(": ");
    return DeviceHalt{.kind = Kind::failed_call,
                      .description = meaning.substr(colon != std::string::npos ? colon + 2 : 0)};
  }
  if (signal.starts_with(fault_signal)) {
    const gdb::MiValue focus =
        stop.has("CudaFocus") ? stop["CudaFocus"] : client().run(query_focus).fields["CudaFocus"];
    DeviceHalt halt{.kind = Kind::fault, .description = meaning};
    if (!focus.items.empty()) halt.thread = thread_at(focus);
    return halt;
  }
  if (!stop.has("CudaFocus")) return std::nullopt;
  DeviceHalt halt = plain_halt(stop);
  if (halt.kind != Kind::interrupted) halt.thread = thread_at(stop["CudaFocus"]);
  return halt;
}

std::string CudaDevice::trouble_in(std::string_view line) const {
  const auto* const found = std::ranges::find_if(
      troubles, [&](const Trouble& each) { return contains(line, each.sign); });
  return found != troubles.end() ? std::string(found->meaning) : std::string();
}

// With no kernel on the GPU, the answer has no table.
std::vector<gdb::MiValue> CudaDevice::rows_of(const std::string& table) {
  const gdb::Answer answer = client().run("-cuda-info-" + table);
  const auto found = std::ranges::find_if(
      answer.fields.items, [](const gdb::MiValue& each) { return each.has("body"); });
  return found != answer.fields.items.end() ? (*found)["body"].items : std::vector<gdb::MiValue>{};
}

std::vector<Launch> CudaDevice::launches() {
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

KernelThread CudaDevice::thread_at(const gdb::MiValue& focus) {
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

// Left to itself, cuda-gdb joins rows across blocks, and doesn't say which blocks lie between.
std::vector<ResidentKernel> CudaDevice::kernels() {
  std::vector<ResidentKernel> kernels;
  for (const Launch& launch : launches()) {
    ResidentKernel& kernel = kernels.emplace_back(ResidentKernel{launch});
    client().run("-gdb-set cuda coalescing off");
    const std::vector<gdb::MiValue> blocks = rows_of(fmt::format("blocks kernel {}", launch.id));
    client().run("-gdb-set cuda coalescing on");
    for (const gdb::MiValue& each : blocks) {
      const auto block = parse_coordinates(each["blockIdx"].text);
      if (!block) continue;
      for (const gdb::MiValue& row :
           rows_of(fmt::format("threads kernel {} block {}", launch.id, to_string(*block)))) {
        const auto first = parse_coordinates(row["from_threadIdx"].text);
        const auto last = parse_coordinates(row["to_threadIdx"].text);
        if (!first || !last) continue;
        const int line = row["line"].number();
        kernel.threads.push_back({*block, *first, *last,
                                  static_cast<std::size_t>(row["count"].number()),
                                  line > 0 ? row["filename"].text : "", line});
      }
    }
  }
  return kernels;
}

std::string CudaDevice::select(const KernelThread& thread, std::size_t level) {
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
void CudaDevice::check_can_step() {
  const gdb::Answer answer = client().run("-data-disassemble -s $pc -e $pc+1 -- 0");
  if (answer.error.empty()) return;
  throw Error(ErrorCode::wrong_state, "cuda-gdb can't step this kernel: " + answer.error,
              "Put cuobjdump and nvdisasm on the PATH, or beside cuda-gdb.");
}

bool CudaDevice::stop_at_entries(bool wanted) {
  return client()
      .run(fmt::format("-gdb-set cuda break_on_launch {}", wanted ? "application" : "none"))
      .error.empty();
}

bool CudaDevice::stop_at_failed_calls(bool wanted) {
  return client()
      .run(fmt::format("-gdb-set cuda api_failures {}", wanted ? "stop" : "ignore"))
      .error.empty();
}

}  // namespace sonde
