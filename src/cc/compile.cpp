#include "cc/compile.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "cc/arithmetic.h"
#include "cc/assembly.h"
#include "cc/barrier_jumps.h"
#include "cc/division.h"
#include "cc/faulty_templates.h"
#include "cc/fusion.h"
#include "cc/header_cache.h"
#include "cc/passes.h"
#include "cc/tokens.h"
#include "cc/translate.h"

namespace sonde::cc {
namespace {

constexpr std::int64_t kibibyte = 1024;

bool has(const Arguments& flags, std::string_view flag) {
  return std::ranges::find(flags, flag) != flags.end();
}

// The files that a preprocessed text came from, less the system's headers.
std::set<std::string> user_files_of(std::string_view preprocessed) {
  std::set<std::string> files;
  for (std::size_t at = 0; (at = preprocessed.find("\n# ", at)) != std::string_view::npos; ++at) {
    const std::string_view line = preprocessed.substr(at, preprocessed.find('\n', at + 1) - at);
    const std::size_t open = line.find('"');
    const std::size_t close = line.rfind('"');
    if (open < close && !contains(line.substr(close), "3"))
      files.insert(unquote(line.substr(open, close - open + 1)));
  }
  // A macro from the command line makes GCC mark a line of a system header as the user's.
  std::erase_if(files, [](const std::string& file) { return file.starts_with(home_folder()); });
  return files;
}

bool asks_for_pass(std::string_view text) {
  return contains(text, "__CUDA_ARCH__") || contains(text, "__HIP_DEVICE_COMPILE__") ||
         contains(text, "__HIP_ARCH_");
}

class Compilation {
 public:
  Compilation(const Invocation& invocation, Toolchain& tools, const Input& source,
              const std::string& output)
      : invocation_(invocation), tools_(tools), source_(source), output_(output) {}

  void run() {
    const Goal goal = invocation_.goal;
    if (goal == Goal::preprocess || goal == Goal::dependencies)
      return tools_.compile(reader() + dependency_flags() + Arguments{"-E"} + to_output());
    if (!has_kernels())
      return tools_.compile(reader() + dependency_flags() +
                            Arguments{goal == Goal::assembly ? "-S" : "-c"} + to_output());

    std::string text = preprocess(dependency_flags());
    std::set<std::string> user_files = user_files_of(text);
    const auto file_asks = [](const std::string& path) {
      return is_regular_file(path) && asks_for_pass(read_file(path).value_or(""));
    };
    if (std::ranges::any_of(user_files, file_asks) ||
        std::ranges::any_of(invocation_.preprocessor_flags, asks_for_pass)) {
      const std::string device = preprocess(device_pass_flags());
      user_files.merge(user_files_of(device));
      text = merge_passes(text, device);
    }
    finish(text, user_files);
  }

  void finish(const std::string& text, const std::set<std::string>& user_files) {
    try {
      attempt(text, user_files);
    } catch (const HeldErrors& first) {
      if (builds_without_faulty_templates(text, first, user_files)) return;
      show_diagnostics(first.diagnostics);
      throw ToolFailure{1};
    }
  }

 private:
  bool builds_without_faulty_templates(const std::string& text, const HeldErrors& errors,
                                       const std::set<std::string>& user_files) {
    const std::optional<std::string> rest = without_faulty_templates(text, errors.diagnostics);
    try {
      if (rest) attempt(*rest, user_files);
      return rest.has_value();
    } catch (const HeldErrors&) {
      return false;
    }
  }

  void attempt(const std::string& text, std::set<std::string> user_files) {
    TranslationPlan plan = {invocation_.debug_information, invocation_.is_checkable(),
                            invocation_.relocatable, fuses() && is_optimised()};
    try {
      generate(translate(text, plan), user_files, true);
    } catch (const NestedLaunchRefused&) {
      plan.probes_templates = false;
      generate(translate(text, plan), std::move(user_files), false);
    }
  }

  [[nodiscard]] bool has_kernels() const {
    return source_.language == Language::cuda || source_.language == Language::hip;
  }

  [[nodiscard]] bool is_optimised() const {
    return invocation_.optimisation != "-O0" && invocation_.optimisation != "-Og";
  }

  // What is built here runs here, so this processor decides.
  [[nodiscard]] bool fuses() const {
    return invocation_.fuses && __builtin_cpu_supports("fma") != 0;
  }

  [[nodiscard]] Arguments to_output() const {
    return output_.empty() ? Arguments{} : Arguments{"-o", output_};
  }

  [[nodiscard]] Arguments compiler() const {
    Arguments command = Arguments{tools_.compiler(), invocation_.optimisation} + invocation_.flags +
                        Arguments{"-fPIC"};
    // nvcc shows no device code to the host's compiler, so its warnings there fail no build.
    if (has_kernels()) {
      std::erase_if(command, [](const std::string& flag) {
        return flag.starts_with("-Werror") || flag == "-pedantic-errors";
      });
    }
    if (invocation_.debug_information) command.emplace_back("-g");
    std::string standard = invocation_.standard;
    // A launch becomes a generic lambda.
    if (has_kernels() &&
        (standard.ends_with("03") || standard.ends_with("11") || standard.ends_with("0x")))
      standard = "gnu++14";
    if (!standard.empty() && contains(standard, "++") == (source_.language != Language::c))
      command.push_back("-std=" + standard);
    return command;
  }

  // The command that reads the user's file.
  [[nodiscard]] Arguments reader() const {
    const std::string include = home_folder() + "/include";
    Arguments command = compiler() + Arguments{"-isystem", include};
    if (source_.language == Language::hip) {
      command =
          command + Arguments{"-D__HIPCC__", "-D__HIP__",
                              fmt::format("-DSONDE_CPU_WARP_SIZE={}", invocation_.hip_warp_size)};
    } else {
      command = command + Arguments{"-D__NVCC__", "-D__CUDACC_VER_MAJOR__=12",
                                    "-D__CUDACC_VER_MINOR__=4", "-D__CUDACC_VER_BUILD__=0"};
    }
    if (source_.language == Language::cuda)
      command =
          command + Arguments{"-D__CUDACC__", "-D__CUDACC_EXTENDED_LAMBDA__",
                              "-D__CUDACC_RELAXED_CONSTEXPR__",
                              fmt::format("-D__CUDA_ARCH_LIST__={}", invocation_.architecture)};
    if (source_.language == Language::cuda && invocation_.device_debug)
      command.emplace_back("-D__CUDACC_DEBUG__");
    if (has_kernels())
      command =
          command + Arguments{"-D__SONDE_CC__",
                              fmt::format("-DSONDE_CPU_CHECKABLE={}", invocation_.is_checkable()),
                              "-include", include + "/cuda_runtime.h"};
    if (has_kernels() && fuses() && is_optimised()) command.emplace_back("-DSONDE_CPU_FUSES");
    return command + invocation_.preprocessor_flags +
           Arguments{"-x", source_.language == Language::c ? "c" : "c++", source_.text};
  }

  [[nodiscard]] Arguments device_pass_flags() const {
    return {"-w", source_.language == Language::hip
                      ? "-D__HIP_DEVICE_COMPILE__=1"
                      : fmt::format("-D__CUDA_ARCH__={}", invocation_.architecture)};
  }

  // GCC would name the rule and its file after a temporary.
  [[nodiscard]] Arguments dependency_flags() const {
    Arguments flags = invocation_.dependency_flags;
    if (!has(flags, "-MD") && !has(flags, "-MMD")) return flags;
    const std::string target = invocation_.goal == Goal::link && !invocation_.output.empty()
                                   ? invocation_.output
                                   : output_;
    const std::size_t dot = base_name(target).rfind('.');
    const std::string stem =
        dot == std::string::npos ? target : target.substr(0, target.rfind('.'));
    if (!has(flags, "-MT") && !has(flags, "-MQ")) flags = flags + Arguments{"-MQ", target};
    return has(flags, "-MF") ? flags : flags + Arguments{"-MF", stem + ".d"};
  }

  std::string preprocess(const Arguments& flags) {
    const std::string path = tools_.temporary_path(".ii");
    tools_.compile(reader() + flags + Arguments{"-E", "-o", path});
    return read_file(path).value_or("");
  }

  void generate(const Translation& translation, std::set<std::string> user_files,
                bool can_rewrite) {
    const AssemblyPlan plan = {.pads = invocation_.debug_information,
                               .checks = invocation_.is_checkable(),
                               .lockstep = translation.needs_lockstep,
                               .relocatable = invocation_.relocatable,
                               .user_files = std::move(user_files),
                               .variables = translation.variables,
                               .lockstep_lines = translation.lockstep_lines};
    // Kernels pun types freely, and two libraries may each have a kernel of the same name.
    Arguments command = compiler() + Arguments{"-fno-strict-aliasing",
                                               "-fno-gnu-unique",
                                               "-fno-semantic-interposition",
                                               "-fstack-clash-protection",
                                               "-mno-red-zone",
                                               "-fcf-protection=none",
                                               "-fno-math-errno",
                                               conversion_flag,
                                               "-Wno-narrowing",
                                               division_flag};
    if (invocation_.fast_math) command.emplace_back(fast_power_flag);
    const bool needs_fusing = fuses() && (!is_optimised() || translation.needs_call_paths);
    if (needs_fusing) {
      command = command + fusion_flags();
    } else if (fuses()) {
      command = command + Arguments{"-ffp-contract=fast", "-fexpensive-optimizations"};
    }
    if (translation.needs_call_paths && invocation_.optimisation != "-O0")
      command = command + Arguments{"-Og", "-fno-inline", "-fno-omit-frame-pointer"};
    // Padding would come between a row's address and its pad.
    if (plan.pads)
      command = command + Arguments{"-falign-loops=1", "-falign-jumps=1", "-falign-labels=1",
                                    "-fasynchronous-unwind-tables"};
    // With them, GCC marks no line of an optimised template as a statement.
    if (plan.pads) command.emplace_back("-gno-statement-frontiers");
    if (plan.checks)
      command = command +
                Arguments{"-ffixed-r11", "-fno-omit-frame-pointer", "-fstack-reuse=none", "-dA"};
    // A small kernel belongs inside the loop over its threads, with threadIdx's address at hand.
    if (!plan.pads)
      command =
          command + Arguments{"--param=max-inline-insns-auto=100", "-mno-tls-direct-seg-refs"};
    // Kernels count on nvcc's unrolling. Without it, a sum that outlives a barrier stays in memory.
    // Lanes that are told apart by their call paths need one copy of each call.
    if (!plan.pads && !translation.needs_call_paths &&
        (invocation_.optimisation == "-O2" || invocation_.optimisation == "-O3"))
      command.emplace_back("-funroll-loops");
    if (plan.lockstep || plan.checks) command.emplace_back("-dP");
    // A hook keeps only the vector registers that its own function uses, and is quickest with
    // narrow ones.
    if (plan.lockstep) command = command + Arguments{"-fno-ipa-ra", "-mprefer-vector-width=128"};
    // Optimised code may be compiled again below, with other flags.
    const std::string text = is_optimised()
                                 ? translation.text
                                 : with_precompiled_headers(translation.text, command, tools_);
    command.push_back(tools_.write_temporary(".ii", text));

    const std::string plain = tools_.temporary_path(".s");
    tools_.compile(command + Arguments{"-S", "-o", plain}, can_rewrite, true);
    std::string assembly = read_file(plain).value_or("");
    if (is_optimised() && converts_to_unsigned(assembly)) {
      tools_.compile(command + unsigned_conversion_flags() + Arguments{"-w", "-S", "-o", plain});
      assembly = read_file(plain).value_or("");
    }
    const bool is_hip = source_.language == Language::hip;
    check_resources(assembly, translation.memory, (is_hip ? 64 : 48) * kibibyte,
                    is_hip ? INT64_MAX : 64 * kibibyte);
    if (needs_fusing) assembly = fuse_multiply_adds(assembly);
    assembly = saturate_conversions(assembly);
    if (invocation_.fast_math) assembly = use_fast_powers(std::move(assembly));
    if (plan.pads || plan.lockstep) assembly = annotate_assembly(assembly, plan);
    if (!plan.pads) assembly = jump_to_barriers(assembly);
    assembly = guard_divisions(assembly, plan.checks);
    const std::string finished = tools_.write_temporary(".s", assembly);
    tools_.run(invocation_.goal == Goal::assembly ? Arguments{"cp", "--", finished, output_}
                                                  : Arguments{tools_.compiler(), "-c", finished} +
                                                        assembler_flags() + to_output());
  }

  [[nodiscard]] Arguments assembler_flags() const {
    Arguments flags = invocation_.flags;
    std::erase_if(flags, [](const std::string& flag) { return !flag.starts_with("-Wa,"); });
    return flags;
  }

  const Invocation& invocation_;
  Toolchain& tools_;
  const Input& source_;
  const std::string& output_;
};

}  // namespace

void compile(const Invocation& invocation, Toolchain& tools, const Input& source,
             const std::string& output) {
  Compilation(invocation, tools, source, output).run();
}

void compile_preprocessed(const Invocation& invocation, Toolchain& tools, const Input& source,
                          const std::string& text, const std::string& output) {
  Compilation(invocation, tools, source, output).finish(text, user_files_of(text));
}

}  // namespace sonde::cc
