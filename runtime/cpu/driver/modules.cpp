#include "driver/modules.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>

#include "driver/compiler.h"
#include "driver/status.h"
#include "engine/locked.h"
#include "engine/text.h"
#include "module_image.h"

namespace sonde_cpu::driver {
namespace {

struct Variable {
  char* address;
  std::size_t size;
};

struct Module {
  std::string path;
  void* library = nullptr;
  std::map<std::string, CUfunction> kernels;
  std::map<std::string, Variable> variables;
  bool has_given_variables = false;
};

struct LoadedKernel {
  std::span<const ParameterLayout> parameters;
  CUmodule module;
  const char* symbol;
};

struct Modules {
  std::map<CUmodule, Module> loaded;
  std::map<CUfunction, LoadedKernel> kernels;
  std::set<std::string> paths;  // of the libraries that are in memory
  std::set<std::string> names;  // the runtime keeps pointers to these
  CUdeviceptr last_handle = 0x2000;
};

// The tables of a library or object that the system's toolchain has just made.
class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] int type() const {
    const auto header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
    return header.empty() || !bytes_.starts_with(ELFMAG) ? ET_NONE : header[0].e_type;
  }

  [[nodiscard]] Elf64_Shdr section(std::string_view name) const {
    const Elf64_Ehdr& header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr))[0];
    const auto sections = table<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    if (header.e_shstrndx >= sections.size()) return {};
    const auto found = std::ranges::find_if(sections, [&](const Elf64_Shdr& each) {
      return text(sections[header.e_shstrndx], each.sh_name) == name;
    });
    return found != sections.end() ? *found : Elf64_Shdr{};
  }

  template <class T>
  [[nodiscard]] std::span<const T> table(std::size_t offset, std::size_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) return {};
    return {reinterpret_cast<const T*>(bytes_.data() + offset), size / sizeof(T)};
  }

  [[nodiscard]] std::string_view text(const Elf64_Shdr& strings, std::size_t offset) const {
    const std::string_view rest =
        bytes_.substr(std::min(strings.sh_offset + offset, bytes_.size()));
    return rest.substr(0, rest.find('\0'));
  }

 private:
  std::string_view bytes_;
};

// "scale<float>" for _Z5scaleIfEvPT_.
std::string source_name(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      symbol.starts_with("_Z")
          ? __cxxabiv1::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
          : nullptr,
      &std::free);
  if (!demangled) return symbol;
  std::string_view name = demangled.get();
  if (name.starts_with("void ")) name.remove_prefix(std::strlen("void "));
  for (int depth = 0; name.ends_with(')') || depth > 0; name.remove_suffix(1)) {
    depth += static_cast<int>(name.back() == ')') - static_cast<int>(name.back() == '(');
  }
  return std::string(name);
}

// Lists the kernels and variables, the static ones too, which the dynamic loader does not know.
void read_symbols(const Elf& elf, CUmodule handle, Module& module, Modules& modules) {
  link_map* map = nullptr;
  dlinfo(module.library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  char* const base = static_cast<char*>(pointer_to(map->l_addr));
  const Elf64_Shdr table = elf.section(SONDE_CPU_KERNEL_SECTION);
  const std::span entries(reinterpret_cast<const ModuleEntry<>*>(base + table.sh_addr),
                          table.sh_size / sizeof(ModuleEntry<>));
  const Elf64_Shdr symbols = elf.section(".symtab");
  const Elf64_Shdr strings = elf.section(".strtab");
  for (const Elf64_Sym& symbol : elf.table<Elf64_Sym>(symbols.sh_offset, symbols.sh_size)) {
    const std::string name(elf.text(strings, symbol.st_name));
    if (symbol.st_shndx == SHN_UNDEF || name.ends_with(".localalias")) continue;
    char* const address = base + symbol.st_value;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
      module.variables[name] = {address, symbol.st_size};
    const auto entry =
        std::ranges::find(entries, reinterpret_cast<void (*)()>(address), &ModuleEntry<>::kernel);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || entry == entries.end()) continue;
    auto* const function = module.kernels[name] = reinterpret_cast<CUfunction>(address);
    modules.kernels[function] = {{entry->parameters, entry->parameter_count},
                                 handle,
                                 modules.names.insert(name).first->c_str()};
    sonde_cpu_remember_kernel(address, modules.names.insert(source_name(name)).first->c_str(),
                              entry->launch);
  }
}

// Each load of an image has variables of its own, so it needs a file of its own.
std::string reserve_path(const std::string& code) {
  const std::string stem = cached_path("libraries", code);
  const Locked<Modules> modules;
  for (int copy = 1;; ++copy) {
    const auto [path, is_new] = modules->paths.insert(stem + format("-%d.so", copy));
    if (is_new) return *path;
  }
}

CUresult load(CUmodule* handle, const char* text) {
  const std::optional<module_image::Image> image = module_image::read(text);
  if (!image) return refuse_gpu_code(text);
  const Elf elf(image->code);
  if (elf.type() == ET_REL) {
    std::string log;
    const std::string linked = link_images({module_image::write(*image)}, log);
    return linked.empty() ? refuse(CUDA_ERROR_INVALID_PTX, log) : load(handle, linked.c_str());
  }
  if (elf.type() != ET_DYN) return CUDA_ERROR_INVALID_IMAGE;
  Module module = {.path = reserve_path(image->code)};
  std::string problem = keep(module.path, image->code);
  if (problem.empty()) {
    module.library = dlopen(module.path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (module.library == nullptr) problem = format("%s. Compile the module again.", dlerror());
  }
  if (!problem.empty()) return refuse(CUDA_ERROR_SHARED_OBJECT_INIT_FAILED, problem);
  const Locked<Modules> modules;
  *handle = static_cast<CUmodule>(pointer_to(++modules->last_handle));
  read_symbols(elf, *handle, modules->loaded[*handle] = std::move(module), *modules);
  return CUDA_SUCCESS;
}

template <class Call>
CUresult with_module(CUmodule handle, Call call) {
  const Locked<Modules> modules;
  const auto found = modules->loaded.find(handle);
  return found != modules->loaded.end() ? call(found->second) : CUDA_ERROR_INVALID_HANDLE;
}

template <class Call>
CUresult with_kernel(CUfunction function, Call call) {
  const Locked<Modules> modules;
  const auto found = modules->kernels.find(function);
  return found != modules->kernels.end() ? call(found->second) : CUDA_ERROR_INVALID_HANDLE;
}

}  // namespace

std::optional<std::span<const ParameterLayout>> parameters_of(CUfunction function) {
  const Locked<Modules> modules;
  const auto found = modules->kernels.find(function);
  return found != modules->kernels.end() ? std::optional(found->second.parameters) : std::nullopt;
}

std::string link_images(const std::vector<std::string>& images, std::string& log) {
  std::vector<std::string> objects;
  for (const std::string& text : images) {
    const std::string code = module_image::read(text.c_str()).value_or(module_image::Image()).code;
    if (Elf(code).type() != ET_REL) {
      log = "only modules that were compiled with -rdc=true can be linked together.";
      return images.size() == 1 ? (log.clear(), text) : "";
    }
    log = keep(objects.emplace_back(cached_path("libraries", code) + ".o"), code);
    if (!log.empty()) return {};
  }
  Compiled linked = compile_module(objects);
  log = std::move(linked.log);
  return std::move(linked.image);
}

CUresult refuse_gpu_code(const void* image) {
  const auto* text = static_cast<const char*>(image);
  if (std::strncmp(text, module_image::heading.data(), module_image::heading.size()) == 0)
    return refuse(CUDA_ERROR_INVALID_IMAGE,
                  "this module is cut short or damaged. Compile it again.");
  return refuse(
      CUDA_ERROR_NO_BINARY_FOR_GPU,
      "the CPU device can't load PTX, cubins or fatbins that were built for a GPU. Compile "
      "the source with NVRTC, or with `sonde cc -cubin`.");
}

}  // namespace sonde_cpu::driver

using namespace sonde_cpu;
using namespace sonde_cpu::driver;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (module == nullptr || image == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return in_context([&] { return load(module, static_cast<const char*>(image)); });
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  if (path == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const std::optional<std::string> image = read_file(path);
  return image ? cuModuleLoadData(module, image->c_str()) : CUDA_ERROR_FILE_NOT_FOUND;
}

CUresult cuModuleUnload(CUmodule handle) {
  Module module;
  {
    const Locked<Modules> modules;
    auto node = modules->loaded.extract(handle);
    if (node.empty()) return CUDA_ERROR_INVALID_HANDLE;
    module = std::move(node.mapped());
    for (const auto& [name, function] : module.kernels) modules->kernels.erase(function);
  }
  // The runtime remembers those variables' addresses for ever, so nothing else may take them.
  if (module.has_given_variables) return CUDA_SUCCESS;
  dlclose(module.library);
  Locked<Modules>()->paths.erase(module.path);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return with_module(handle, [&](const Module& module) {
    const auto found = module.kernels.find(name);
    return found != module.kernels.end() ? answer(function, found->second) : CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule handle, const char* name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return with_module(handle, [&](Module& module) {
    auto found = module.variables.find(name);
    // GCC mangles the name of a variable that is static or const.
    if (found == module.variables.end())
      found = module.variables.find(format("_ZL%zu%s", std::strlen(name), name));
    if (found == module.variables.end()) return CUDA_ERROR_NOT_FOUND;
    module.has_given_variables = true;
    sonde_cpu_remember_symbol(found->second.address, found->second.size);
    answer(address, address_of(found->second.address));
    answer(size, found->second.size);
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return with_kernel(function,
                     [&](const LoadedKernel& kernel) { return answer(module, kernel.module); });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return with_kernel(function,
                     [&](const LoadedKernel& kernel) { return answer(name, kernel.symbol); });
}

// A library is a module that belongs to no context, and here no module does.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*options*/,
                           void** /*values*/, unsigned int /*count*/,
                           CUlibraryOption* /*library_options*/, void** /*library_values*/,
                           unsigned int /*library_count*/) {
  if (library == nullptr || image == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUmodule module = nullptr;
  const CUresult result = load(&module, static_cast<const char*>(image));
  *library = reinterpret_cast<CUlibrary>(module);
  return result;
}

CUresult cuLibraryUnload(CUlibrary library) {
  return cuModuleUnload(reinterpret_cast<CUmodule>(library));
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return answer(module, reinterpret_cast<CUmodule>(library));
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  CUfunction function = nullptr;
  const CUresult result = cuModuleGetFunction(&function, reinterpret_cast<CUmodule>(library), name);
  return result != CUDA_SUCCESS ? result : answer(kernel, reinterpret_cast<CUkernel>(function));
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library,
                            const char* name) {
  return cuModuleGetGlobal(address, size, reinterpret_cast<CUmodule>(library), name);
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return answer(function, reinterpret_cast<CUfunction>(kernel));
}
