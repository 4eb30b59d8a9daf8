// cuLink, and the logs that it and cuModuleLoadDataEx write.
#include <algorithm>
#include <cstring>

#include "driver/compiler.h"
#include "driver/modules.h"
#include "driver/status.h"
#include "module_image.h"

namespace sonde_cpu::driver {
namespace {

// The caller's options, which also receive the results.
struct JitOptions {
  std::span<CUjit_option> names;
  void** values = nullptr;

  [[nodiscard]] void** find(CUjit_option name) const {
    const auto found = std::ranges::find(names, name);
    return found != names.end() ? values + (found - names.begin()) : nullptr;
  }

  void write_log(CUjit_option buffer_name, CUjit_option size_name, std::string_view log) const {
    void** const buffer = find(buffer_name);
    void** const size = find(size_name);
    if (buffer == nullptr || size == nullptr || *buffer == nullptr) return;
    const auto room = static_cast<unsigned int>(address_of(*size));
    const std::size_t count = room > 0 ? log.copy(static_cast<char*>(*buffer), room - 1) : 0;
    if (room > 0) static_cast<char*>(*buffer)[count] = '\0';
    *size = pointer_to(count);
  }

  void report(std::string_view errors) const {
    write_log(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
    write_log(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, errors);
  }
};

}  // namespace
}  // namespace sonde_cpu::driver

using namespace sonde_cpu;
using namespace sonde_cpu::driver;

struct CUlinkState_st {
  std::vector<CUjit_option> option_names;
  void** option_values;
  std::vector<std::string> inputs;
  std::string output;
};

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned int option_count,
                            CUjit_option* options, void** values) {
  JitOptions{{options, option_count}, values}.report("");
  return cuModuleLoadData(module, image);
}

CUresult cuLinkCreate(unsigned int option_count, CUjit_option* options, void** values,
                      CUlinkState* state) {
  if (state == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *state = new CUlinkState_st{{options, options + option_count}, values};
  return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t size,
                       const char* /*name*/, unsigned int /*option_count*/,
                       CUjit_option* /*options*/, void** /*values*/) {
  if (state == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (data == nullptr) return CUDA_ERROR_INVALID_VALUE;
  // The library that programs add is the device runtime, and every module here has the CPU
  // device's.
  if (type == CU_JIT_INPUT_LIBRARY) return CUDA_SUCCESS;
  std::string image(static_cast<const char*>(data), size);
  if (!module_image::read(image.c_str())) return refuse_gpu_code(image.c_str());
  state->inputs.push_back(std::move(image));
  return CUDA_SUCCESS;
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char* path,
                       unsigned int option_count, CUjit_option* options, void** values) {
  if (path == nullptr) return CUDA_ERROR_INVALID_VALUE;
  std::optional<std::string> image = read_file(path);
  if (!image) return CUDA_ERROR_FILE_NOT_FOUND;
  return cuLinkAddData(state, type, image->data(), image->size(), path, option_count, options,
                       values);
}

CUresult cuLinkComplete(CUlinkState state, void** image, size_t* size) {
  if (state == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  std::string log;
  state->output = link_images(state->inputs, log);
  const JitOptions options = {state->option_names, state->option_values};
  options.report(state->output.empty() ? log : "");
  if (state->output.empty())
    return options.find(CU_JIT_ERROR_LOG_BUFFER) != nullptr ? CUDA_ERROR_INVALID_PTX
                                                            : refuse(CUDA_ERROR_INVALID_PTX, log);
  answer(size, state->output.size() + 1);
  return answer(image, state->output.data());
}

CUresult cuLinkDestroy(CUlinkState state) {
  delete state;
  return state != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}
