// The flags of nvcc and hipcc that shape GPU code or the vendor's own warnings. The CPU device has
// neither, so it drops them.
#pragma once

#include <initializer_list>
#include <string_view>

namespace sonde::cc {

// clang-format off
// As `-Xptxas -v` or `--threads=4`.
inline const std::initializer_list<std::string_view> gpu_flags_with_value = {
    "-code", "--gpu-code", "-Xptxas", "--ptxas-options", "-Xnvlink", "--nvlink-options", "-Xcudafe",
    "-Xfatbin", "-Xcicc", "-Xarchive", "-maxrregcount", "--maxrregcount", "-cudart", "--cudart",
    "-cudadevrt", "--cudadevrt", "-t", "--threads", "-default-stream", "--default-stream", "-ftz",
    "--ftz", "-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt", "-keep-dir",
    "--keep-dir", "-diag-suppress", "--diag-suppress", "-diag-error", "--diag-error", "-diag-warn",
    "--diag-warn", "-split-compile", "--split-compile", "-dopt", "--dopt", "--compress-mode", "-m",
    "--machine", "-mllvm", "-Xclang", "-Xarch_device", "-Xoffload-linker", "--rocm-path",
    "--hip-path", "--cuda-path", "--rocm-device-lib-path", "--hip-device-lib-path",
    "--gpu-max-threads-per-block", "-parallel-jobs",
    "-compress-mode", "-arbin", "--archiver-binary", "--archive-options", "-ldir",
    "--libdevice-directory", "--target-directory", "-opt-info", "--optimization-info",
    "-Ofc", "--Ofast-compile", "-static-global-template-stub", "--static-global-template-stub",
    "-device-entity-has-hidden-visibility", "--device-entity-has-hidden-visibility",
    "-split-compile-extended", "--split-compile-extended", "-fdevice-time-trace",
    "--fdevice-time-trace", "-time", "--time", "--entries", "-jtd", "--jump-table-density",
    "-brief-diag", "--brief-diagnostics", "-device-stack-protector", "--device-stack-protector",
    "-hls", "--host-linker-script", "--frandom-seed"};

// With no value.
inline const std::initializer_list<std::string_view> gpu_switches = {
    "-keep", "--keep", "-dlto", "--dlink-time-opt",
    "-res-usage", "--resource-usage", "-src-in-ptx", "--source-in-ptx", "-restrict", "--restrict",
    "-err-no", "--display-error-number", "--extra-device-vectorization",
    "-allow-unsupported-compiler", "--allow-unsupported-compiler", "-Wno-deprecated-gpu-targets",
    "--Wno-deprecated-gpu-targets", "-Wreorder", "--Wreorder", "-Wext-lambda-captures-this",
    "--hip-link", "--offload-compress", "-munsafe-fp-atomics", "-mno-unsafe-fp-atomics", "-mcumode",
    "-nogpulib", "-nogpuinc",
    "-extra-device-vectorization", "-lto", "--lto", "-gen-opt-lto", "--gen-opt-lto", "-objtemp",
    "--objdir-as-tempdir", "-save-temps", "--save-temps", "-use-local-env", "--use-local-env",
    "-noprof", "--dont-use-profile", "-nohdinitlist", "--no-host-device-initializer-list",
    "-nohdmoveforward", "--no-host-device-move-forward", "-nodlink", "--no-device-link", "-ewp",
    "--extensible-whole-program", "-no-compress", "--no-compress", "-keep-device-functions",
    "--keep-device-functions", "-Wdefault-stream-launch", "--Wdefault-stream-launch",
    "-Wmissing-launch-bounds", "--Wmissing-launch-bounds", "--Wext-lambda-captures-this",
    "-no-err-no", "--no-display-error-number", "-reloc-ptx", "--relocatable-ptx", "-jobserver",
    "--jobserver"};

// Whatever follows.
inline const std::initializer_list<std::string_view> gpu_flag_prefixes = {
    "-expt-", "--expt-", "-extended-lambda", "--extended-lambda", "-forward-unknown",
    "--forward-unknown", "-fgpu-", "-fno-gpu-", "-fhip-", "-fno-hip-", "-Rpass", "-flto",
    "-gsplit-dwarf"};

// The values of -Werror that the host compiler must not see.
inline const std::initializer_list<std::string_view> gpu_warning_kinds = {
    "all-warnings", "cross-execution", "default-stream", "missing-launch", "ext-lambda", "reorder",
    "deprecated-declarations"};
// clang-format on

}  // namespace sonde::cc
