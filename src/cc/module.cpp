#include "cc/module.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cc/compile.h"
#include "cc/module_cache.h"
#include "cc/module_source.h"
#include "runtime/cpu/module_image.h"

namespace sonde::cc {
namespace {

namespace module_image = sonde_cpu::module_image;

// Each name expression is a variable, and the assembler's input has the symbol that it points at.
std::vector<std::string> lowered_names_in(std::string_view assembly) {
  std::vector<std::string> names;
  while (true) {
    const std::string label =
        fmt::format("\n{}{}:\n\t.quad\t", module_image::name_prefix, names.size());
    const std::size_t at = assembly.find(label);
    if (at == std::string_view::npos) return names;
    const std::string_view rest = assembly.substr(at + label.size());
    names.emplace_back(rest.substr(0, rest.find_first_of("\t\n")));
  }
}

// The module binds its own names, so a kernel may be called `select` or `index`.
std::string link_module(const Arguments& inputs, Toolchain& tools) {
  const std::string library = tools.temporary_path(".so");
  tools.compile(Arguments{tools.compiler(), "-shared", "-o", library, "-Wl,-Bsymbolic,-z,defs"} +
                inputs +
                Arguments{"-L" + support_folder(), "-lsonde_cpu", "-Xlinker", "-rpath", "-Xlinker",
                          support_folder()});
  return read_file(library).value_or("");
}

// A module has device code only, so it takes one pass of the preprocessor, which is the device's.
// Its variables keep their names, for cuModuleGetGlobal.
Invocation as_device_pass(Invocation invocation) {
  invocation.preprocessor_flags =
      Arguments{fmt::format("-D__CUDA_ARCH__={}", invocation.architecture), "-include",
                home_folder() + "/include/sonde_cpu/module.h"} +
      invocation.preprocessor_flags;
  // nvcc only warns of a narrowing conversion.
  invocation.flags.emplace_back("-Wno-narrowing");
  invocation.relocatable = true;
  return invocation;
}

module_image::Image compile_module(const Invocation& wanted, Toolchain& tools, const Input& source,
                                   ModuleCache& cache) {
  Invocation invocation = as_device_pass(wanted);
  invocation.goal = Goal::preprocess;
  const std::string preprocessed = tools.temporary_path(".ii");
  compile(invocation, tools, source, preprocessed);
  const std::string text = read_file(preprocessed).value_or("");
  cache.depend_on_headers_of(text);

  invocation.goal = Goal::assembly;
  const std::string assembly = tools.temporary_path(".s");
  compile_preprocessed(invocation, tools, source, as_module(text), assembly);
  module_image::Image image = {.lowered_names = lowered_names_in(read_file(assembly).value_or(""))};
  if (!wanted.relocatable) {
    image.code = link_module({assembly}, tools);
    return image;
  }
  const std::string object = tools.temporary_path(".o");
  tools.run({tools.compiler(), "-c", assembly, "-o", object});
  image.code = read_file(object).value_or("");
  return image;
}

}  // namespace

std::string build_module(const Invocation& invocation, Toolchain& tools) {
  std::vector<Input> files = invocation.inputs;
  std::erase_if(files, [](const Input& input) { return !input.is_file; });
  const bool links =
      std::ranges::all_of(files, [](const Input& input) { return input.text.ends_with(".o"); });
  if (!links && (files.size() > 1 || files[0].language != Language::cuda)) {
    throw Error(ErrorCode::usage, "a module is built from one CUDA source, or from objects",
                "Name one .cu file, or put -x cu before it.");
  }
  ModuleCache cache(invocation, tools.compiler());
  if (std::optional<std::string> image = cache.find()) return *image;
  Arguments objects;
  for (const Input& file : files) objects.push_back(file.text);
  std::string image =
      module_image::write(links ? module_image::Image{.code = link_module(objects, tools)}
                                : compile_module(invocation, tools, files[0], cache));
  if (!invocation.dry_run) cache.store(image);
  return image;
}

}  // namespace sonde::cc
