#include "cc/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "cc/compile.h"
#include "cc/host_compile.h"
#include "cc/invocation.h"
#include "cc/module.h"
#include "cc/refusals.h"
#include "cc/tokens.h"
#include "cc/toolchain.h"

namespace sonde::cc {
namespace {

constexpr std::string_view help = R"(Usage: sonde cc [FLAG...] FILE...

Stands in for nvcc and hipcc: builds unchanged .cu and .hip files for the CPU device.
It takes their flags, and hands those that it does not know to g++.

  -g -G                 Build for stepping and for --check. -G turns optimisation off.
  -lineinfo             Optimise, and keep lines and variables.
  -c, -shared, -o FILE  Make an object or a shared library, and name it.
  -cubin, -ptx          Make a module for the CPU device's driver API. No GPU can load it.
  --offload-arch=ARCH   HIP. Wavefronts have 64 lanes, or 32 from gfx1010 on.
  --host COMMAND...     Run a g++ command, and keep its large headers precompiled.
  --home                Print a folder that is laid out like the toolkit, for build systems.

Examples:
  sonde cc -g -G -shared -Xcompiler -fPIC saxpy.cu -o libsaxpy.so
  make NVCC="sonde cc"
  cmake -B build -DCMAKE_CUDA_COMPILER="$(sonde cc --home)/bin/nvcc"
)";

// Build systems look for the last two lines.
constexpr std::string_view version =
    R"(sonde cc builds for Sonde's CPU device, not for a GPU. It stands in for
nvcc: NVIDIA (R) Cuda compiler driver
Cuda compilation tools, release 12.4, V12.4.0
)";

bool is_source(const Input& input) {
  return input.is_file && input.language != Language::other;
}

Arguments toolkit_libraries() {
  return {"-L" + home_folder() + "/lib64"};
}

// In nvcc's form, which CMake reads.
void describe_toolkit(const Invocation& invocation) {
  const std::string libraries = toolkit_libraries().front();
  fmt::print(stderr, "#$ TOP={0}\n#$ PATH={1}\n#$ INCLUDES=\"-I{0}/include\"\n#$ LIBRARIES={2}\n",
             home_folder(), environment_variable("PATH"),
             libraries.find(' ') == std::string::npos ? libraries : '"' + libraries + '"');
  fmt::print(stderr, "#$ ARCHITECTURE=-arch compute_{}\n", invocation.architecture / 10);
}

void check_inputs(const Invocation& invocation) {
  if (!is_regular_file(home_folder() + "/include/cuda_runtime.h")) {
    throw Error(ErrorCode::unsupported,
                fmt::format("the CPU device is missing from {}", support_folder()),
                "Install Sonde again.");
  }
  if (std::ranges::none_of(invocation.inputs, &Input::is_file)) {
    throw Error(ErrorCode::usage, "sonde cc has no file to build",
                "Name one, as in: sonde cc -g -G kernel.cu -o kernel");
  }
  for (const Input& input : invocation.inputs) {
    if (!input.is_file) continue;
    if (!is_regular_file(input.text))
      throw Error(ErrorCode::usage, fmt::format("there is no file {}", input.text),
                  "Check its path.");
    if (!invocation.output.empty() && real_path(input.text) == real_path(invocation.output)) {
      throw Error(ErrorCode::usage, fmt::format("the output would overwrite {}", input.text),
                  "Give -o another name.");
    }
  }
}

std::string output_path(const Invocation& invocation, const std::string& by_default) {
  const std::string name = invocation.output.empty() ? by_default : invocation.output;
  return invocation.output_folder.empty() || name.empty()
             ? name
             : absolute_path(name, absolute_path(invocation.output_folder, current_folder()));
}

void compile_each(const Invocation& invocation, Toolchain& tools) {
  const auto count = std::ranges::count_if(invocation.inputs, is_source);
  if (count == 0)
    throw Error(ErrorCode::usage, "none of the files is a source",
                "Name a .cu, .hip, .cpp or .c file, or put -x cu before it.");
  if (count > 1 && !invocation.output.empty()) {
    throw Error(ErrorCode::usage, "-o names one output, but there are several sources",
                "Compile them one by one, or leave -o out.");
  }
  for (const Input& input : invocation.inputs) {
    if (!is_source(input)) continue;
    const std::string_view name = base_name(input.text);
    const std::string stem(name.substr(0, name.rfind('.')));
    std::string by_default;
    if (invocation.goal == Goal::compile) by_default = stem + ".o";
    if (invocation.goal == Goal::assembly) by_default = stem + ".s";
    compile(invocation, tools, input, output_path(invocation, by_default));
  }
}

Arguments compile_for_linking(const Invocation& invocation, Toolchain& tools) {
  Arguments items;
  for (const Input& input : invocation.inputs) {
    if (is_source(input)) {
      compile(invocation, tools, input, items.emplace_back(tools.temporary_path(".o")));
    } else if (input.is_file ||
               (invocation.goal == Goal::link &&
                !(input.text.starts_with("-l") && is_vendor_library(input.text.substr(2))))) {
      items.push_back(input.text);
    }
  }
  return items;
}

void link(const Invocation& invocation, Toolchain& tools) {
  const std::string output = output_path(invocation, "a.out");
  // Our folders come first, so that -lcudart never finds a real toolkit's. CMake copies each -l of
  // this line into its own links, without the rpath, so only -lcudart has that form.
  Arguments command =
      Arguments{tools.compiler(), "-o", output, "-L" + support_folder(),
                "-Wl,--push-state,--no-as-needed,--library=sonde_cpu,--pop-state"} +
      toolkit_libraries() + invocation.flags + compile_for_linking(invocation, tools) +
      Arguments{"-lcudart", "-Xlinker", "-rpath", "-Xlinker", support_folder(), "-pthread"};
  if (invocation.shared) command.emplace_back("-shared");
  tools.run(command);
  if (invocation.run_afterwards) tools.run({absolute_path(output, current_folder())});
}

void write_module(const Invocation& invocation, const std::string& image) {
  if (invocation.output == "-") return fmt::print("{}", image);
  const std::string_view name =
      base_name(std::ranges::find_if(invocation.inputs, &Input::is_file)->text);
  const std::string path = output_path(
      invocation, fmt::format("{}.{}", name.substr(0, name.rfind('.')), invocation.module_suffix));
  if (!invocation.dry_run && !(std::ofstream(path) << image << std::flush))
    throw system_error("cannot write " + path);
}

void build(const Invocation& invocation) {
  if (invocation.verbose) describe_toolkit(invocation);
  check_inputs(invocation);
  Toolchain tools(invocation);
  switch (invocation.goal) {
    case Goal::link:
      return link(invocation, tools);
    case Goal::module:
      return write_module(invocation, build_module(invocation, tools));
    case Goal::archive:
      return tools.run(Arguments{"ar", "rcs", output_path(invocation, "a.a")} +
                       compile_for_linking(invocation, tools));
    case Goal::device_link:
      // The host's linker joins device code too, so this step's object is empty.
      return tools.run({tools.compiler(), "-c", "-x", "c", "/dev/null", "-o",
                        output_path(invocation, "a_dlink.o")});
    default:
      return compile_each(invocation, tools);
  }
}

}  // namespace

int run(const std::vector<std::string>& arguments) {
  try {
    if (!arguments.empty() && arguments.front() == "--host") {
      run_host_compiler({arguments.begin() + 1, arguments.end()});
      return 0;
    }
    const Invocation invocation = parse_invocation(arguments);
    if (invocation.goal == Goal::home) {
      fmt::print("{}\n", home_folder());
    } else if (invocation.goal == Goal::help || invocation.goal == Goal::version) {
      fmt::print("{}", invocation.goal == Goal::help ? help : version);
    } else {
      build(invocation);
    }
    return 0;
  } catch (const ToolFailure& failure) {
    return failure.status;
  } catch (const SourceError& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

}  // namespace sonde::cc
