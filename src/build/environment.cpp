#include "build/environment.h"

#include <cstdlib>

#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "build/tools.h"
#include "runtime/build/usual_toolkit.h"

namespace sonde::build {
namespace {

using Changes = std::vector<EnvironmentChange>;

// A compiler that the user has chosen may have a name that no stand-in has.
void wrap_chosen_compilers(Changes& changes) {
  for (const char* name : {"CC", "CXX", "FC", "F77", "F90"}) {
    const std::string command = environment_variable(name);
    const std::string first = command.substr(0, command.find(' '));
    const bool has_stand_in =
        !contains(first, "/") && is_regular_file(tools_folder() + "/" + first);
    if (command.empty() || has_stand_in) continue;
    changes.push_back({name, real_path("/proc/self/exe") + " build --tool " + command});
  }
}

void use_cpu_device(Changes& changes) {
  const std::string toolkit = support_folder() + "/cpu";
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT", "HIP_PATH"}) {
    changes.push_back({name, toolkit});
  }
  changes.push_back({nvcc_variable, toolkit + "/bin/nvcc"});
  // For find_package(Torch).
  const std::string torch = environment_variable("Torch_ROOT");
  changes.push_back({"Torch_ROOT", toolkit + "/torch" + (torch.empty() ? "" : ":" + torch)});
  changes.push_back({"CUDACXX", toolkit + "/bin/nvcc"});
  changes.push_back({"NVCC_APPEND_FLAGS", environment_variable("NVCC_APPEND_FLAGS") + " -g -G"});
  changes.push_back({"HIPCC_COMPILE_FLAGS_APPEND",
                     environment_variable("HIPCC_COMPILE_FLAGS_APPEND") + " -g -G"});
}

void use_gpu(Changes& changes) {
  changes.push_back(
      {"NVCC_APPEND_FLAGS", environment_variable("NVCC_APPEND_FLAGS") + " -g -lineinfo"});
  changes.push_back(
      {"HIPCC_COMPILE_FLAGS_APPEND", environment_variable("HIPCC_COMPILE_FLAGS_APPEND") + " -g"});
  const auto nvcc = real_tool("nvcc");
  if (!nvcc) return;
  changes.push_back({"PYTORCH_NVCC", tools_folder() + "/nvcc"});
  // Builds take the toolkit to be where nvcc is, which would now be Sonde's folder.
  if (environment_variable("CUDA_HOME").empty() && environment_variable("CUDA_PATH").empty()) {
    changes.push_back({"CUDA_HOME", std::string(folder_of(folder_of(*nvcc)))});
  }
}

}  // namespace

std::vector<EnvironmentChange> environment_for(const Settings& settings) {
  std::string path = environment_variable("PATH");
  const std::string toolkit = environment_variable("CUDA_HOME");
  if (!toolkit.empty() && settings.device == "cuda") path = toolkit + "/bin:" + path;
  path = tools_folder() + ":" + path;
  // Builds take the toolkit to be around the nvcc on PATH.
  if (settings.device == "cpu") path = support_folder() + "/cpu-build/bin:" + path;
  Changes changes = {
      {settings_variable, settings.to_text()},
      {"SONDE_BUILD_NVCC_FLAGS", environment_variable("NVCC_APPEND_FLAGS")},
      {"PATH", path},
      // These caches would not see the added flags.
      {"CCACHE_DISABLE", "1"},
      {"TORCH_NO_COMPILER_WRAPPER", "1"},
      {"PIP_NO_CACHE_DIR", "1"},
      {"UV_NO_CACHE", "1"},
  };
  wrap_chosen_compilers(changes);
  if (contains(settings.sanitizers, "address")) {
    // A build runs programs that it has made, to test the compiler or to generate code.
    changes.push_back({"ASAN_OPTIONS", "detect_leaks=0:verify_asan_link_order=0:" +
                                           environment_variable("ASAN_OPTIONS")});
  }
  if (settings.device == "cpu") {
    use_cpu_device(changes);
  } else if (settings.device != "none") {
    use_gpu(changes);
  }
  return changes;
}

}  // namespace sonde::build
