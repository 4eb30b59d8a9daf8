#include "device/choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <vector>

#include "backend/gdb/client.h"
#include "base/error.h"
#include "base/files.h"

namespace sonde {
namespace {

struct Maker {
  Vendor vendor;
  std::string_view device;
  std::string_view name;
  const char* gdb;
  std::array<const char*, 2> signs;  // files that are there when its driver is
  std::array<const char*, 3> prefix_variables;
  std::array<const char*, 3> prefixes;
  const char* how_to_install;
};

constexpr std::array makers = {
    Maker{Vendor::cuda,
          "cuda",
          "NVIDIA",
          "cuda-gdb",
          {"/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"},
          {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"},
          {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"},
          "Install it (conda install -c conda-forge cuda-gdb cuda-cuobjdump cuda-nvdisasm, or the "
          "CUDA Toolkit), or set CUDA_HOME."},
    Maker{Vendor::rocm,
          "rocm",
          "AMD",
          "rocgdb",
          {"/dev/kfd", "/sys/class/kfd/kfd"},
          {"ROCM_PATH", "ROCM_HOME", "CONDA_PREFIX"},
          {"/opt/rocm", "/opt/rocm-*", "/usr/lib64/rocm"},
          "Install it (the package rocm-gdb), or set ROCM_PATH."},
};

const Maker& maker_for(Vendor vendor) {
  return *std::ranges::find(makers, vendor, &Maker::vendor);
}

const char* variable(const char* name) {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
}

bool has_gpu(const Maker& maker, const std::string& root) {
  return std::ranges::any_of(
      maker.signs, [&](const char* sign) { return !paths_matching(root + sign).empty(); });
}

std::optional<std::string> installed(const Maker& maker, const char* tool,
                                     const std::string& root) {
  if (auto found = find_program(tool)) return found;
  std::vector<std::string> prefixes;
  for (const char* name : maker.prefix_variables) {
    if (variable(name) != nullptr) prefixes.emplace_back(variable(name));
  }
  for (const char* pattern : maker.prefixes) {
    const std::vector<std::string> versions = paths_matching(root + pattern);
    prefixes.insert(prefixes.end(), versions.rbegin(), versions.rend());
  }
  for (const std::string& prefix : prefixes) {
    if (auto found = find_program(fmt::format("{}/bin/{}", prefix, tool))) return found;
  }
  return std::nullopt;
}

std::optional<std::string> gdb_for(const Maker& maker, const std::string& root) {
  return variable("SONDE_GDB") != nullptr ? gdb::Client::find_gdb()
                                          : installed(maker, maker.gdb, root);
}

std::string required_gdb(const Maker& maker, const std::string& root) {
  if (const auto gdb = gdb_for(maker, root)) return *gdb;
  throw Error(ErrorCode::usage,
              fmt::format("kernels on {} GPUs are debugged through {}, which was not found",
                          maker.name, maker.gdb),
              maker.how_to_install);
}

// A vendor's gdb debugs the host as well as any.
std::string host_gdb(const std::string& root) {
  if (variable("SONDE_GDB") == nullptr && !find_program("gdb")) {
    for (const Maker& maker : makers) {
      if (const auto gdb = installed(maker, maker.gdb, root)) return *gdb;
    }
  }
  return gdb::Client::find_gdb();
}

DeviceChoice with(const Maker& maker, const std::string& gdb, const std::string& root) {
  return {maker.vendor, gdb,
          has_gpu(maker, root)
              ? fmt::format("Kernels on the {} GPU are debugged through {}.", maker.name, gdb)
              : fmt::format("No {} GPU was found; going on with {}.", maker.name, gdb)};
}

// compute-sanitizer and cuda-gdb can't both have the GPU.
DeviceChoice with_sanitizer(const Maker& maker, bool by_name, const std::string& root) {
  if (const auto sanitizer = installed(maker, "compute-sanitizer", root)) {
    return {Vendor::none, host_gdb(root),
            fmt::format("Kernels on the NVIDIA GPU are checked by {}, so they can't be stopped in.",
                        *sanitizer),
            *sanitizer};
  }
  const Error missing(ErrorCode::usage,
                      "--check on an NVIDIA GPU needs compute-sanitizer, which was not found",
                      "Install it (conda install -c conda-forge cuda-sanitizer-api, or the CUDA "
                      "Toolkit), or set CUDA_HOME.");
  if (by_name) throw Error(missing);
  return {Vendor::none, host_gdb(root), missing.what()};
}

}  // namespace

DeviceChoice choose_device(std::string_view device, bool check, const std::string& root) {
  const Maker& nvidia = makers.front();
  if (check && (device == nvidia.device || (device == "auto" && has_gpu(nvidia, root)))) {
    return with_sanitizer(nvidia, device != "auto", root);
  }
  if (check) {
    DeviceChoice choice = choose_device(device, false, root);
    if (choice.vendor == Vendor::rocm) {
      choice.notice += " --check has no effect on them: use --serialize, or the CPU device.";
    }
    return choice;
  }
  std::string notice;
  for (const Maker& maker : makers) {
    if (device == maker.device) return with(maker, required_gdb(maker, root), root);
    if (device != "auto" || !has_gpu(maker, root)) continue;
    if (const auto gdb = gdb_for(maker, root)) return with(maker, *gdb, root);
    if (!notice.empty()) continue;
    notice = fmt::format(
        "There is an {} GPU but no {}, so Python and native code can be debugged and its kernels "
        "can't. {}",
        maker.name, maker.gdb, maker.how_to_install);
  }
  return {Vendor::none, host_gdb(root), notice};
}

std::optional<std::string> find_vendor_tool(Vendor vendor, const char* name) {
  return installed(maker_for(vendor), name, {});
}

std::string find_vendor_gdb(Vendor vendor) {
  return required_gdb(maker_for(vendor), {});
}

std::string_view device_name(Vendor vendor) {
  return maker_for(vendor).device;
}

std::string_view gdb_name(Vendor vendor) {
  return maker_for(vendor).gdb;
}

}  // namespace sonde
