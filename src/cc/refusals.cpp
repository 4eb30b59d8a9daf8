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
    Family{"texture references", "texture cudaBindTexture cudaUnbindTexture hipBindTexture"},
    Family{"compressed textures", "cudaResViewFormatUnsignedBlock cudaResViewFormatSignedBlock"},
    Family{"AMD's matrix cores", "rocwmma __builtin_amdgcn_mfma __builtin_amdgcn_wmma"},
    Family{"wmma's fragments of under 8 bits",
           "bmma_sync nvcuda::wmma::experimental __hmma_ __imma_ __mma_"},
    Family{"the tensor memory accelerator and clusters",
           "CUtensorMap cuTensorMap CU_TENSOR_MAP cp_async_bulk cuda::ptx cuda::experimental "
           "barrier_arrive_tx memcpy_async_tx this_cluster cluster_group __cluster "
           "cudaLaunchAttributeCluster cudaOccupancyMaxActiveClusters "
           "cudaOccupancyMaxPotentialCluster PFN_cuTensorMap"},
    Family{"floats of under 8 bits", "__nv_fp4 __nv_fp6 __nv_fp8_e8m0 __nv_cvt_"},
    Family{"GPU instructions", "__builtin_amdgcn_ __nvvm_"},
    Family{"graphics interoperation", "cudaGraphics hipGraphics"},
    Family{"sharing between processes", "hipIpc cudaMemPoolExport cudaMemPoolImport"},
    Family{"HIP's code objects", "hipModule hipFunction_t"},
    Family{"the driver's textures, graph nodes and sharing between processes",
           "cuMemExport cuMemImport "
           "cuTex cuSurf cuArray CUtexObject cuTensorMap CUtensorMap cuGraph CUgraph cuIpc CUipc"},
    Family{"this part of NVML", "nvml NVML_"},
    Family{"this part of cuBLAS or cuRAND", "cublas CUBLAS curand CURAND_"},
    Family{"the vendors' binary libraries", binary_libraries},
    Family{"the vendors' binary libraries", "CUFFT_ CUSPARSE_ CUDNN_ NCCL_ HIPBLAS_"},
    Family{"this part of CUB", "cub:: hipcub:: cub/ hipcub/"},
    Family{"this part of Thrust", "thrust:: thrust/"},
    Family{"this part of libcu++", "cuda:: cuda/"},
    Family{"this part of cooperative groups or wmma", "cooperative_groups cg:: nvcuda:: wmma::"},
    Family{"this part of the graph API", "cudaGraph hipGraph"},
};

bool starts_with_any(std::string_view name, std::string_view prefixes) {
  return std::ranges::any_of(split(prefixes, ' '),
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// The names in a message's quotes, without template arguments or a word such as `struct`.
std::vector<std::string_view> quoted_names(std::string_view message) {
  const std::string_view quote = contains(message, "\u2018") ? "\u2018" : "'";
  std::vector<std::string_view> names;
  for (std::size_t at = 0; (at = message.find(quote, at)) != std::string_view::npos;) {
    at += quote.size();
    for (const std::string_view word : {"const ", "struct ", "class "}) {
      if (message.substr(at).starts_with(word)) at += word.size();
    }
    const std::size_t first = at;
    while (at < message.size() && (is_in_word(message[at]) || message[at] == ':')) ++at;
    names.push_back(message.substr(first, at - first));
    if (quote == "'") at = std::min(message.find(quote, at), message.size()) + 1;
  }
  return names;
}

// The header or the name that an error says is unknown, with its scope if that is given.
std::optional<std::string> unknown_name(std::string_view message) {
  const auto says = [&](std::string_view phrase) { return contains(message, phrase); };
  if (says(": No such file")) return std::string(message.substr(0, message.find(':')));
  const std::vector<std::string_view> names = quoted_names(message);
  if (names.empty()) return std::nullopt;
  if (says("has no member named") && names.size() > 1)
    return fmt::format("{}::{}", names[0], names[says("{aka") && names.size() > 2 ? 2 : 1]);
  if ((says("not a member of") || says("in namespace") || says("declared in \u2018") ||
       says("declared in '")) &&
      names.size() > 1)
    return fmt::format("{}::{}", names[1], names[0]);
  const bool is_unknown = says("not declared") || says("not been declared") ||
                          says("does not name") || says("undeclared") || says("not a namespace") ||
                          says("no arguments to") || says("unknown type");
  return is_unknown ? std::optional<std::string>(names[0]) : std::nullopt;
}

const Family* family_of(std::string_view name) {
  const std::string_view unscoped = name.substr(name.rfind(':') + 1);
  const auto* found = std::ranges::find_if(families, [&](const Family& one) {
    return starts_with_any(name, one.prefixes) || starts_with_any(unscoped, one.prefixes);
  });
  return found != families.end() ? found : nullptr;
}

// As `cudaName`, `cuName`, `CUname`, `CU_NAME` or `hipName`.
bool has_form_of_api(std::string_view name) {
  return name.starts_with("CU") ||
         std::ranges::any_of(split("cuda cu hip", ' '), [&](std::string_view prefix) {
           return name.starts_with(prefix) && name.size() > prefix.size() &&
                  std::isupper(static_cast<unsigned char>(name[prefix.size()])) != 0;
         });
}

}  // namespace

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

std::string explain_refusals(std::string_view diagnostics) {
  const std::string plain = without_colour(diagnostics);
  std::set<std::string> explained;
  std::string explanation;
  for (const std::string_view line : split(plain, '\n')) {
    const std::string_view separator =
        contains(line, ": fatal error: ") ? ": fatal error: " : ": error: ";
    const std::size_t end_of_place = line.find(separator);
    if (end_of_place == std::string_view::npos) continue;
    const std::string_view message = line.substr(end_of_place + separator.size());
    const std::optional<std::string> name = unknown_name(message);
    if (!name || !explained.insert(*name).second) continue;
    const std::string_view place = line.substr(0, end_of_place);
    const Family* family = family_of(*name);
    if (family != nullptr && !family->what.starts_with("this part")) {
      explanation += fmt::format(
          "{}: error: {} can't run on the CPU device, which does without {}. Put plain C++ beside "
          "it, under #ifdef __SONDE_CPU__.\n",
          place, *name, family->what);
    } else if (family != nullptr || has_form_of_api(*name)) {
      const std::size_t hint = std::min(message.find("did you mean"), message.size());
      explanation += fmt::format(
          "{}: error: {} can't run on the CPU device: it is misspelt, or the device does without "
          "{}. Put plain "
          "C++ beside it, under #ifdef __SONDE_CPU__.{}\n",
          place, *name, family != nullptr ? family->what : "this part of the API",
          hint < message.size() ? fmt::format(" Or {}", message.substr(hint)) : "");
    }
  }
  return printable(explanation);
}

bool is_only_stricter_than_nvcc(std::string_view diagnostics) {
  const std::string plain = without_colour(diagnostics);
  std::vector<std::string_view> errors = split(plain, '\n');
  std::erase_if(errors, [](std::string_view line) { return !contains(line, ": error: "); });
  return !errors.empty() && std::ranges::all_of(errors, [](std::string_view line) {
    return contains(line, "changes meaning of") || contains(line, "loses precision") ||
           contains(line, "extra qualification") ||
           contains(line, "may not have default arguments");
  });
}

bool is_vendor_library(std::string_view name) {
  return starts_with_any(name, binary_libraries) || name == "nvToolsExt" || name == "culibos";
}

}  // namespace sonde::cc
