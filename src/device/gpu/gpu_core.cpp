#include "device/gpu/gpu_core.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "device/rocm/rocm_core.h"

namespace sonde {
namespace {

Vendor maker_of(const Descriptor& file) {
  Elf64_Ehdr header{};
  if (pread(file.get(), &header, sizeof header, 0) != sizeof header || header.e_type != ET_CORE) {
    return Vendor::none;
  }
  if (header.e_machine == EM_CUDA) return Vendor::cuda;
  return header.e_machine == EM_AMDGPU ? Vendor::rocm : Vendor::none;
}

Descriptor open_file(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// It owns the vendor's gdb and the file that gdb reads.
class GpuInCore final : public GpuDevice {
 public:
  GpuInCore(Vendor vendor, std::unique_ptr<VendorGdb> vendor_gdb, ProcessId process,
            std::unique_ptr<gdb::Client> client, Descriptor file)
      : GpuDevice(vendor, std::move(vendor_gdb), process),
        client_(std::move(client)),
        file_(std::move(file)) {}

 private:
  std::unique_ptr<gdb::Client> client_;
  Descriptor file_;
};

}  // namespace

bool is_gpu_core(const std::string& path) {
  return maker_of(open_file(path)) != Vendor::none;
}

bool holds_gpu_too(const std::string& path) {
  return has_amd_gpu_state(open_file(path));
}

GpuCore open_gpu_core(const std::string& path, const std::string& host_core,
                      const std::string& executable, ProcessId process) {
  Descriptor file = open_file(path);
  if (!file)
    throw Error(ErrorCode::usage, system_error("cannot open " + path).cause(), "Check the path.");
  Vendor vendor = maker_of(file);
  if (vendor == Vendor::rocm && host_core.empty()) {
    throw Error(ErrorCode::usage, "an AMD GPU's core can be read only together with the host's",
                "Open both: sonde core HOST_CORE --gpu-core " + path);
  }
  if (vendor == Vendor::rocm) file = merge_amd_cores(host_core, path);
  if (vendor == Vendor::none && has_amd_gpu_state(file)) vendor = Vendor::rocm;
  if (vendor == Vendor::none) {
    throw Error(ErrorCode::usage, path + " is not a GPU's core",
                "`sonde run --gpu-core FILE` makes a GPU write one when it faults.");
  }
  auto client = std::make_unique<gdb::Client>(find_vendor_gdb(vendor));
  client->send("-gdb-set auto-load off");
  client->send("-gdb-set max-value-size 16777216");
  std::unique_ptr<VendorGdb> vendor_gdb = VendorGdb::create(vendor, *client);
  if (!vendor_gdb) {
    throw Error(ErrorCode::usage, "a GPU's core needs its vendor's gdb",
                "Unset SONDE_GDB, or set it to that.");
  }
  GpuCore core;
  try {
    // By its descriptor's path, because gdb would split the file's own at its spaces.
    core.halt = vendor_gdb->open_core(file.path(), executable);
  } catch (const Error& error) {
    throw Error(ErrorCode::usage,
                fmt::format("{} can't read {}: {}", gdb_name(vendor), path, trim(error.cause())),
                "It may be cut short, or from a newer driver. A host's core opens without it.");
  }
  core.device = std::make_unique<GpuInCore>(vendor, std::move(vendor_gdb), process,
                                            std::move(client), std::move(file));
  core.device->note_fault(core.halt);
  return core;
}

}  // namespace sonde
