#include "device/gpu/vendor_gdb.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "device/cuda/cuda_gdb.h"
#include "device/rocm/rocm_gdb.h"

namespace sonde {

std::vector<KernelThread> ActiveWarp::threads() const {
  const Launch& launch = first.launch;
  const std::size_t number = number_in_block(first.thread, launch.block);
  std::vector<KernelThread> threads;
  for (std::size_t lane = 0; lane < launch.warp_size; ++lane) {
    if ((lanes >> lane & 1U) != 0)
      threads.push_back({launch, first.block, thread_numbered(number + lane, launch.block)});
  }
  return threads;
}

std::unique_ptr<VendorGdb> VendorGdb::create(Vendor vendor, gdb::Client& client) {
  const auto knows = [&](const std::string& command) {
    return client.run("-info-gdb-mi-command " + command).fields["command"]["exists"].text == "true";
  };
  if (vendor == Vendor::cuda && knows("cuda-focus-switch")) {
    return std::make_unique<CudaGdb>(client);
  }
  if (vendor == Vendor::rocm && knows("lane-info")) return std::make_unique<RocmGdb>(client);
  return nullptr;
}

void VendorGdb::leave() {
  if (!std::exchange(selected_, false)) return;
  const gdb::Answer answer = client_.run("-thread-list-ids");
  const std::vector<gdb::MiValue>& ids = answer.fields["thread-ids"].items;
  // The host's threads are older than any wave.
  const auto oldest = std::ranges::min_element(ids, {}, &gdb::MiValue::number);
  if (oldest != ids.end()) client_.run("-thread-select " + oldest->text);
}

// cuda-gdb's commands for reading memory don't reach the GPU's, and printing a value is slow.
std::string VendorGdb::bytes_of(const std::string& expression, const std::string& options) {
  if (!dump_file_) dump_file_ = Descriptor(memfd_create("device-value", MFD_CLOEXEC));
  const std::string path = dump_file_.path();
  const std::string command = fmt::format("dump binary value {} {}", path, expression);
  client_.run(gdb::console_command(command, options)).checked();
  return read_file(path).value_or("");
}

std::string VendorGdb::read_global(Address address, std::size_t size) {
  return bytes_of(fmt::format("*({}*){:#x}@{}", global_byte_type(), address, size), "--language c");
}

DeviceHalt VendorGdb::plain_halt(const gdb::MiValue& stop) {
  using Kind = DeviceHalt::Kind;
  const std::string& reason = stop["reason"].text;
  const std::string& signal = stop["signal-name"].text;
  DeviceHalt halt{.pc = parse_hex(stop["frame"]["addr"].text).value_or(0)};
  if (reason == "breakpoint-hit") {
    halt.kind = Kind::breakpoint;
  } else if (reason == "end-stepping-range" || reason == "function-finished" ||
             reason == "location-reached") {
    halt.kind = Kind::stepped;
  } else if (signal == "SIGSTOP" || signal == "0") {
    halt.kind = Kind::interrupted;
  }
  return halt;
}

std::optional<KernelThread> VendorGdb::first_thread_in(const SourceFilter& is_wanted) {
  // The oldest is the likeliest to be hanging.
  std::vector<ResidentKernel> all = kernels();
  std::ranges::sort(all, {}, [](const ResidentKernel& each) { return each.launch.id; });
  for (const ResidentKernel& kernel : all) {
    for (const ThreadSpan& span : kernel.threads) {
      if (is_wanted(span.file, span.line))
        return KernelThread{kernel.launch, span.block, span.first};
    }
  }
  return std::nullopt;
}

void VendorGdb::refuse_thread(const KernelThread& thread) {
  throw Error(
      ErrorCode::wrong_state,
      fmt::format("block {} thread {} is not on the GPU: it has finished, or not started",
                  to_string(thread.block), to_string(thread.thread)),
      "`kernels` lists the live threads; a breakpoint's condition can pick out any thread.");
}

std::optional<Coordinates> parse_coordinates(std::string_view text) {
  if (text.size() < 2) return std::nullopt;
  const std::vector<std::string_view> parts = split(text.substr(1, text.size() - 2), ',');
  Coordinates coordinates{};
  if (parts.size() != coordinates.size()) return std::nullopt;
  for (std::size_t axis = 0; axis < parts.size(); ++axis) {
    const std::int64_t number = parse_integer(trim(parts[axis])).value_or(-1);
    if (number < 0 || number > UINT32_MAX) return std::nullopt;
    coordinates.at(axis) = static_cast<std::uint32_t>(number);
  }
  return coordinates;
}

}  // namespace sonde
