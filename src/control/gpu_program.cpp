#include "control/gpu_program.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>

#include "device/cuda/sanitizer.h"
#include "runtime/launches/kept_sources.h"

namespace sonde {
namespace {

void set_default(std::vector<std::string>& environment, const std::string& name,
                 const std::string& value) {
  const auto is_it = [&](const std::string& each) { return each.starts_with(name + "="); };
  if (std::ranges::none_of(environment, is_it)) environment.push_back(name + "=" + value);
}

// The sources and CuPy's kernels, which name them, must go together.
void renew_kept_sources(const std::filesystem::path& folder) {
  constexpr std::chrono::days lifetime(30);
  const std::filesystem::path stamp = folder / "since";
  std::error_code failure;
  const auto since = std::filesystem::last_write_time(stamp, failure);
  if (!failure && std::chrono::file_clock::now() - since < lifetime) return;
  if (!failure) std::filesystem::remove_all(folder, failure);
  std::filesystem::create_directories(folder, failure);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all, failure);
  const std::ofstream made(stamp);
}

}  // namespace

Program program_for_gpu(Program program, SessionState& session) {
  if (session.vendor == Vendor::none && !session.sanitizer) return program;
  if (const std::string folder = launches::kept_sources_folder(); !folder.empty()) {
    renew_kept_sources(folder);
    // A kernel from CuPy's usual cache is not compiled again, and so has no lines.
    set_default(program.environment, "CUPY_CACHE_DIR", folder + "/cupy");
  }
  if (!session.sanitizer) return program;
  const CheckSettings& check = program.check_settings;
  if (!(check.kinds + check.kernels + check.launches + check.blocks).empty() ||
      !check.suppressions.empty()) {
    session.notifier.notice(
        "Kinds, limits and suppressions are for the CPU device. compute-sanitizer checks the "
        "memory accesses of every kernel.");
  }
  // In PyTorch's pool, an overrun lands in another tensor.
  set_default(program.environment, "PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
  program.arguments = session.sanitizer->command_for(program.path, program.arguments);
  program.path = program.arguments.front();
  return program;
}

}  // namespace sonde
