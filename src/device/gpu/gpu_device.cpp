#include "device/gpu/gpu_device.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "target/names.h"

namespace sonde {
namespace {

constexpr Address longest_gpu_instruction = 16;
// The host's code can lie close to a GPU's, so this is about one large function.
constexpr Address reach_of_code = Address{1} << 16U;

// Without debug information, gdb gives the parameters' types too.
std::string device_function(const std::string& name) {
  if (!name.ends_with(')') || name.ends_with("operator()")) return function_name(name);
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

void add_caveat(Frame& frame, const std::string& caveat) {
  frame.caveat += (frame.caveat.empty() || caveat.empty() ? "" : "; ") + caveat;
}

}  // namespace

GpuDevice::GpuDevice(Vendor vendor, std::unique_ptr<VendorGdb> gdb, ProcessId process)
    : vendor_(vendor),
      gdb_(std::move(gdb)),
      process_(process),
      memory_(
          [this](Address address, std::size_t size) {
            return is_halted() ? gdb_->read_global(address, size) : std::string();
          },
          [this] { return is_busy(); }),
      values_(*gdb_, process) {}

std::vector<Frame> GpuDevice::own_frames(const KernelThread& thread) {
  const auto known = std::ranges::find(known_, thread, &Known::thread);
  if (known != known_.end()) return known->frames;
  const gdb::Answer answer = gdb_->client().run("-stack-list-frames " + gdb_->select(thread, 0));
  std::vector<Frame> frames;
  for (const gdb::MiValue& each : answer.checked().fields["stack"].items) {
    Frame& frame = frames.emplace_back(Frame{.kind = FrameKind::device,
                                             .function = device_function(each["func"].text),
                                             .file = each["fullname"].text,
                                             .line = each["line"].number(),
                                             .pc = parse_hex(each["addr"].text).value_or(0)});
    if (frame.line == 0) {
      frame.caveat = fmt::format("it was built without {}, so `disassemble` is all there is to see",
                                 thread.launch.device == "cuda" ? "-G or -lineinfo" : "-g");
    }
  }
  if (frames.empty()) frames.push_back({.kind = FrameKind::device, .function = "??"});
  add_caveat(frames.front(), gdb_->caveat_for(thread.launch));
  known_.push_back({thread, frames});
  return frames;
}

std::optional<Address> GpuDevice::pc_of(const KernelThread& thread) {
  try {
    return own_frames(thread).front().pc;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::wrong_state) throw;
    return std::nullopt;
  }
}

// A breakpoint is the one thing that gdb describes for any address, with its file's whole path.
Frame GpuDevice::frame_at(Address pc) {
  const gdb::Answer answer = gdb_->client().run(fmt::format("-break-insert -d *{:#x}", pc));
  const gdb::MiValue& place = answer.fields["bkpt"];
  if (place.has("number")) gdb_->client().run("-break-delete " + place["number"].text);
  // Without lines there is only "<fill(int*, long)+2400>".
  const std::string& symbol = place["at"].text;
  const std::string name = symbol.empty()
                               ? place["func"].text
                               : symbol.substr(1, symbol.find_last_of("+>", symbol.size() - 2) - 1);
  return {.kind = FrameKind::device,
          .function = name.empty() ? "??" : device_function(name),
          .file = place["fullname"].text,
          .line = place["line"].number(),
          .pc = pc};
}

void GpuDevice::note_fault(const DeviceHalt& halt) {
  if (!halt.thread || halt.is_assertion) return;
  own_frames(*halt.thread);
  Frame& top = std::ranges::find(known_, *halt.thread, &Known::thread)->frames.front();
  if (halt.is_imprecise)
    add_caveat(top, "the wave may have run on past the access; --serialize stops it there");
  if (halt.fault_pc == 0 || halt.fault_pc == top.pc) return;
  Frame fault = frame_at(halt.fault_pc);
  if (fault.line > 0 && (fault.line != top.line || fault.file != top.file)) {
    fault.caveat =
        fmt::format("the warp has run on to {}:{}, and its variables are as they are there",
                    base_name(top.file), top.line);
    top = fault;
  }
  top.pc = halt.fault_pc;
}

std::vector<Frame> GpuDevice::stack(const ThreadRef& thread) {
  std::vector<Frame> frames = own_frames(thread.kernel.value());
  const LaunchOrigin origin = origin_of(thread.kernel.value().launch);
  add_caveat(frames.back(), origin.caveat);
  frames.insert(frames.end(), origin.frames.begin(), origin.frames.end());
  return frames;
}

std::optional<FrameRef> GpuDevice::on_host(const FrameRef& frame) {
  const KernelThread& thread = frame.thread.kernel.value();
  const std::size_t own = own_frames(thread).size();
  if (frame.index < own) return std::nullopt;
  if (const ThreadId waiting = origin_of(thread.launch).waiting) {
    return FrameRef{{process_, waiting}, frame.index - own};
  }
  throw Error(ErrorCode::evaluation,
              "this frame was recorded at the launch, and the host has gone on since",
              "Run with --serialize to keep the host in the launch; `threads` shows where it is.");
}

std::vector<RunningKernel> GpuDevice::kernels() {
  std::vector<RunningKernel> kernels;
  for (const ResidentKernel& resident : gdb_->kernels()) {
    RunningKernel& kernel = kernels.emplace_back(RunningKernel{resident.launch});
    for (const ThreadSpan& span : resident.threads) {
      kernel.threads.push_back({span.block, span.first, span.last, span.count,
                                span.active ? "stopped" : "inactive", span.file, span.line});
    }
  }
  return kernels;
}

ThreadRef GpuDevice::focus(const ThreadRef& from, Coordinates block, Coordinates thread) {
  const KernelThread wanted{from.kernel.value().launch, block, thread};
  check_within_launch(wanted);
  own_frames(wanted);
  return {from.process, from.thread, wanted};
}

const GpuDevice::Known* GpuDevice::near(Address address) const {
  const auto known = std::ranges::find_if(known_, [&](const Known& each) {
    return std::ranges::any_of(each.frames, [&](const Frame& frame) {
      return address - frame.pc + reach_of_code < 2 * reach_of_code;
    });
  });
  return known != known_.end() ? &*known : nullptr;
}

std::optional<std::vector<Instruction>> GpuDevice::disassemble(Address address, int offset,
                                                               int count) {
  const Known* known = near(address);
  if (known == nullptr) return std::nullopt;
  const std::string options = gdb_->select(known->thread, 0);
  const gdb::Answer answer =
      gdb_->client().run(fmt::format("-data-disassemble {} -a {:#x} -- 4", options, address));
  std::vector<Instruction> all;
  const auto add = [&](const gdb::MiValue& each, const gdb::MiValue& source) {
    all.push_back({.address = parse_hex(each["address"].text).value_or(0),
                   .text = each["inst"].text,
                   .function = device_function(each["func-name"].text),
                   .file = source["fullname"].text,
                   .line = source["line"].number()});
  };
  for (const gdb::MiValue& source : answer.checked().fields["asm_insns"].items) {
    if (source.has("inst")) add(source, source);
    for (const gdb::MiValue& each : source["line_asm_insn"].items) add(each, source);
  }
  const auto at = std::ranges::find_if(all, [&](const Instruction& each) {
    return each.address - address < longest_gpu_instruction;
  });
  const std::ptrdiff_t first =
      std::clamp<std::ptrdiff_t>(at - all.begin() + offset, 0, std::ssize(all));
  return std::vector(all.begin() + first, all.begin() + std::min(first + count, std::ssize(all)));
}

void GpuDevice::forget_stop() {
  known_.clear();
  gdb_->forget_stop();
  values_.forget_handles();
}

}  // namespace sonde
