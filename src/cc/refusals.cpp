#include "cc/refusals.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"

namespace sonde::cc {
namespace {

struct Family {
  std::string_view what;
  std::string_view prefixes;  // separated by spaces
};

constexpr std::string_view binary_libraries =
    "cublas cufft curand cusparse cusolver cudnn cutensor nccl npp nvjpeg nvml hipblas "
    "hipfft hiprand hipsparse hipsolver hiprtc rocblas rocfft rocrand rocsparse rocsolver miopen "
    "MIOpen rccl";

constexpr std::array families = {
    Family{"mipmaps, cube maps, views and texture references",
           "tex1D tex2D tex3D texCubemap surfCubemap texture cudaBindTexture hipBindTexture "
           "cudaMipmapped cudaMallocMipmapped cudaGetMipmapped cudaArrayCubemap cudaResourceView "
           "cudaResourceTypeMipmapped hipMipmapped hipMallocMipmapped"},
    Family{"AMD's matrix cores", "rocwmma __builtin_amdgcn_mfma __builtin_amdgcn_wmma"},
    Family{"wmma's fragments of under 8 bits", "bmma_sync __hmma_ __imma_ __mma_"},
    Family{"the tensor memory accelerator and clusters",
           "CUtensorMap cuTensorMap CU_TENSOR_MAP cp_async_bulk cuda::ptx cuda::experimental "
           "barrier_arrive_tx memcpy_async_tx this_cluster cluster_group __cluster "
           "cudaLaunchAttributeCluster"},
    Family{"floats of under 8 bits", "__nv_fp4 __nv_fp6 __nv_fp8_e8m0"},
    Family{"these parts of CUB",
           "BlockRadixRankMatchEarlyCounts BlockLoadToShared DeviceSpmv DeviceMemcpy DeviceCopy "
           "MultiHistogram"},
    Family{"GPU instructions", "__builtin_amdgcn_ __nvvm_"},
    Family{"graphics interoperation", "cudaGraphics hipGraphics"},
    Family{"this part of the graph API", "cudaGraph hipGraph cudaUserObject cudaConditional"},
    Family{"sharing between processes", "cudaIpc hipIpc"},
    Family{"memory pools other than the default one",
           "cudaMemPool cudaMemAccess cudaMemAllocationType cudaDeviceSetMemPool"},
    Family{"HIP's code objects", "hipModule hipFunction_t"},
    Family{"the driver's virtual memory, textures, graphs and sharing between processes",
           "cuMemAddress cuMemCreate cuMemMap cuMemUnmap cuMemSetAccess cuMemRelease CUmemAlloc "
           "cuTex cuSurf cuArray CUtexObject cuTensorMap CUtensorMap cuGraph CUgraph cuIpc CUipc"},
    Family{"this part of cuBLAS or cuRAND", "cublas CUBLAS curand CURAND_"},
    Family{"the vendors' binary libraries", binary_libraries},
    Family{"the vendors' binary libraries", "CUFFT_ CUSPARSE_ CUDNN_ NCCL_ HIPBLAS_"},
};

bool starts_with_any(std::string_view name, std::string_view prefixes) {
  return std::ranges::any_of(split(prefixes, ' '),
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::string without_colour(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\x1b') {
      plain += text[at];
    } else {
      at = std::min(text.find_first_of("mK", at), text.size());
    }
  }
  return plain;
}

// The name that an error says is unknown. GCC quotes it first, perhaps after its scope.
std::optional<std::string> unknown_name(std::string_view message) {
  const auto says = [&](std::string_view phrase) { return contains(message, phrase); };
  if (!says("not declared") && !says("not been declared") && !says("does not name") &&
      !says("not a member") && !says("undeclared") && !says("not a namespace") &&
      !says("no arguments to") && !says("unknown type"))
    return std::nullopt;
  const auto is_name = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == ':';
  };
  const std::size_t quote = std::min(message.find('\''), message.find("\u2018"));
  if (quote == std::string_view::npos) return std::nullopt;
  const auto* first = std::find_if(message.begin() + quote, message.end(), is_name);
  const std::string_view name(first, std::find_if_not(first, message.end(), is_name));
  // libcu++'s names are common words, so they keep their scope.
  const bool is_libcu = name.starts_with("cuda::") || says("'cuda'") || says("\u2018cuda\u2019");
  return fmt::format("{}{}", is_libcu ? "cuda::" : "", name.substr(name.rfind(':') + 1));
}

}  // namespace

std::string explain_refusals(std::string_view diagnostics) {
  constexpr std::string_view separator = ": error: ";
  const std::string plain = without_colour(diagnostics);
  std::set<std::string> explained;
  std::string explanation;
  for (const std::string_view line : split(plain, '\n')) {
    const std::size_t end_of_place = line.find(separator);
    const auto name = end_of_place == std::string_view::npos
                          ? std::nullopt
                          : unknown_name(line.substr(end_of_place));
    if (!name || !explained.insert(*name).second) continue;
    const auto* family = std::ranges::find_if(
        families, [&](const Family& one) { return starts_with_any(*name, one.prefixes); });
    if (family == families.end()) continue;
    explanation += fmt::format(
        "{}: error: {} can't run on the CPU device, which does without {}. Put plain C++ beside "
        "it, under #ifdef __SONDE_CPU__.\n",
        line.substr(0, end_of_place), *name, family->what);
  }
  return printable(explanation);
}

bool is_only_stricter_than_nvcc(std::string_view diagnostics) {
  const std::string plain = without_colour(diagnostics);
  std::vector<std::string_view> errors = split(plain, '\n');
  std::erase_if(errors, [](std::string_view line) { return !contains(line, ": error: "); });
  return !errors.empty() && std::ranges::all_of(errors, [](std::string_view line) {
    return contains(line, "changes meaning of") || contains(line, "loses precision") ||
           contains(line, "extra qualification");
  });
}

bool is_vendor_library(std::string_view name) {
  return starts_with_any(name, binary_libraries) || name == "nvToolsExt" || name == "culibos";
}

}  // namespace sonde::cc
