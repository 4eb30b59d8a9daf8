#include "cc/invocation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/torch_headers.h"
#include "cc/gpu_flags.h"

namespace sonde::cc {
namespace {

using Names = std::vector<std::string_view>;

constexpr int oldest_architecture = 600;
constexpr int default_architecture = 800;
constexpr int newest_architecture = 890;
constexpr int most_option_files = 100;

bool is_one_of(std::string_view text, const Names& names) {
  return std::ranges::find(names, text) != names.end();
}

Language language_of(std::string_view path) {
  const std::string_view extension = path.substr(std::min(path.rfind('.'), path.size()));
  if (extension == ".cu") return Language::cuda;
  if (extension == ".hip") return Language::hip;
  if (extension == ".c") return Language::c;
  return is_one_of(extension, {".cpp", ".cc", ".cxx", ".c++", ".C"}) ? Language::cpp
                                                                     : Language::other;
}

class Parser {
 public:
  explicit Parser(const Arguments& arguments) : pending_(arguments.begin(), arguments.end()) {}

  Invocation run() && {
    result_.words.assign(pending_.begin(), pending_.end());
    while (!pending_.empty()) {
      word_ = pending_.front();
      pending_.pop_front();
      if (word_.starts_with('@')) {
        read_option_file(word_.substr(1));
      } else if (!word_.starts_with('-')) {
        result_.inputs.push_back({word_, language_of(word_)});
      } else if (!read_goal() && !read_target() && !read_device_only() && !read_driver() &&
                 !read_debug() && !read_preprocessor() && !read_linker()) {
        result_.flags.push_back(word_);
      }
    }
    settle();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is(const Names& names) const { return is_one_of(word_, names); }

  // Matches `name value` and `name=value`; and `namevalue`, for a name of one capital or `l`.
  bool takes(const Names& names) {
    for (const std::string_view name : names) {
      if (!word_.starts_with(name)) continue;
      const std::string_view rest = std::string_view(word_).substr(name.size());
      const bool joins = is_one_of(name, {"-I", "-D", "-U", "-L", "-l", "-isystem", "-MF", "-MT"});
      if (rest.empty()) {
        if (pending_.empty())
          throw Error(ErrorCode::usage, fmt::format("{} needs a value", word_),
                      "Put one after it.");
        value_ = pending_.front();
        pending_.pop_front();
        return true;
      }
      if (rest.starts_with('=') || joins) {
        value_ = rest.substr(rest.starts_with('=') ? 1 : 0);
        return true;
      }
    }
    return false;
  }

  void read_next(const Arguments& words) {
    pending_.insert(pending_.begin(), words.begin(), words.end());
    result_.words.insert(result_.words.end(), words.begin(), words.end());
  }

  void read_option_file(const std::string& path) {
    const std::optional<std::string> text = read_file(path);
    if (!text)
      throw Error(ErrorCode::usage, fmt::format("cannot read the options file {}", path),
                  "Check its path.");
    if (++option_files_ > most_option_files)
      throw Error(ErrorCode::usage, fmt::format("the options file {} includes itself", path),
                  "Remove the loop.");
    read_next(split_words(*text, " \t\r\n"));
  }

  bool read_goal() {
    if (is({"-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin"})) {
      result_.module_suffix = word_.substr(word_.rfind('-') + 1);
      return true;
    }
    if (is({"--genco", "-optix-ir", "--optix-ir", "--cuda-device-only", "--offload-device-only"})) {
      throw Error(ErrorCode::usage,
                  fmt::format("{} asks for GPU code, which the CPU device has none of", word_),
                  "Build an object, a library or a program.");
    }
    const std::initializer_list<std::pair<Goal, Names>> goals = {
        {Goal::compile, {"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"}},
        {Goal::assembly, {"-S"}},
        {Goal::preprocess, {"-E", "--preprocess"}},
        {Goal::device_link, {"-dlink", "--device-link"}},
        {Goal::archive, {"-lib", "--lib"}},
        {Goal::home, {"--home"}},
        {Goal::version, {"-V", "--version"}},
        {Goal::help, {"-h", "--help"}}};
    const auto* found =
        std::ranges::find_if(goals, [&](const auto& goal) { return is(goal.second); });
    if (found != goals.end()) result_.goal = found->first;
    if (is({"-dc", "--device-c"})) result_.relocatable = true;
    return found != goals.end();
  }

  bool read_target() {
    if (is({"-fgpu-rdc", "-fno-gpu-rdc"})) {
      result_.relocatable = word_ == "-fgpu-rdc";
      return true;
    }
    if (is({"-use_fast_math", "--use_fast_math"})) {
      result_.fast_math = true;
      return true;
    }
    if (takes({"-fmad", "--fmad", "-ffp-contract"})) {
      result_.fuses = value_ != "false" && value_ != "off";
      if (word_.starts_with("-ffp"))
        result_.flags.push_back(value_ == "off" ? word_ : "-ffp-contract=fast");
      return true;
    }
    if (takes({"-rdc", "--relocatable-device-code"})) {
      result_.relocatable = value_ == "true";
      return true;
    }
    if (takes({"-arch", "--gpu-architecture", "-gencode", "--generate-code"})) {
      const std::string_view digits = std::string_view(value_).substr(
          std::min(value_.find_first_of("0123456789"), value_.size()));
      const auto number = parse_integer(digits.substr(0, digits.find_first_not_of("0123456789")));
      const std::int64_t named = std::min<std::int64_t>(number.value_or(default_architecture / 10),
                                                        newest_architecture / 10);
      result_.architecture = std::max(result_.architecture, static_cast<int>(named) * 10);
    } else if (takes({"--offload-arch", "--amdgpu-target", "--cuda-gpu-arch"})) {
      // RDNA parts, from gfx1010 on, have wavefronts of 32.
      if (!has_target_ && value_.starts_with("gfx1")) result_.hip_warp_size = 32;
      is_hipcc_ = is_hipcc_ || !value_.starts_with("sm_");
      has_target_ = true;
    } else if (is({"-mwavefrontsize64", "-mno-wavefrontsize64"})) {
      result_.hip_warp_size = is({"-mwavefrontsize64"}) ? 64 : 32;
      has_target_ = true;
    } else {
      return false;
    }
    return true;
  }

  bool read_device_only() {
    if (word_.starts_with("-Werror") || word_.starts_with("--Werror")) {
      const bool is_bare = is({"-Werror", "--Werror"});
      const std::string kind =
          is_bare ? (pending_.empty() ? "" : pending_.front()) : word_.substr(word_.find('=') + 1);
      if (!starts_with_one_of(kind, gpu_warning_kinds)) return false;
      if (is_bare) pending_.pop_front();
      return true;
    }
    return takes(gpu_flags_with_value) || is(gpu_switches) ||
           starts_with_one_of(word_, gpu_flag_prefixes) ||
           (word_.size() > 2 && word_.starts_with("-t") && parse_integer(word_.substr(2)));
  }

  bool read_driver() {
    if (takes({"-o", "--output-file"})) {
      result_.output = value_;
    } else if (takes({"-odir", "--output-directory"})) {
      result_.output_folder = value_;
    } else if (takes({"-ccbin", "--compiler-bindir"})) {
      result_.host_compiler = value_;
    } else if (takes({"-Xcompiler", "--compiler-options", "-Xarch_host"})) {
      read_host_flags();
    } else if (takes({"-optf", "--options-file"})) {
      read_option_file(value_);
    } else if (takes({"-x", "--x"}) || (is({"-xhip", "-xcu", "-xcuda", "-xc++", "-xc"}) &&
                                        !(value_ = word_.substr(2)).empty())) {
      force_language();
    } else if (takes({"-std", "--std"})) {
      result_.standard = value_;
    } else if (takes({"--driver-mode"})) {
      is_hipcc_ = is_hipcc_ || value_ == "hipcc";
    } else if (is({"-v", "--verbose", "-dryrun", "--dryrun"})) {
      result_.verbose = true;
      result_.dry_run = result_.dry_run || word_.ends_with("dryrun");
    } else if (is({"-run", "--run"})) {
      result_.run_afterwards = true;
    } else if (is({"--disable-warnings"})) {
      result_.flags.emplace_back("-w");
    } else if (is({"--Wno-deprecated-declarations"})) {
      result_.flags.push_back(word_.substr(1));
    } else if (takes({"-ftemplate-depth", "--ftemplate-depth"})) {
      result_.flags.push_back("-ftemplate-depth=" + value_);
    } else if (takes({"-ftemplate-backtrace-limit", "--ftemplate-backtrace-limit"})) {
      result_.flags.push_back("-ftemplate-backtrace-limit=" + value_);
    } else if (word_.size() > 2 && word_.starts_with("-o")) {
      result_.output = word_.substr(2);
    } else {
      return false;
    }
    return true;
  }

  void read_host_flags() {
    Arguments flags = split_host_flags(value_);
    // The host compiler's -v is not the driver's.
    if (std::erase(flags, "-v") > 0) result_.flags.emplace_back("-v");
    read_next(flags);
  }

  void force_language() {
    if (is_one_of(value_, {"cu", "cuda"})) {
      forced_ = Language::cuda;
    } else if (value_ == "hip") {
      forced_ = Language::hip;
    } else if (is_one_of(value_, {"c", "c++"})) {
      forced_ = value_ == "c" ? Language::c : Language::cpp;
    } else if (value_ != "none") {
      throw Error(ErrorCode::usage, fmt::format("-x {} names no language of this compiler", value_),
                  "Use cu, hip, c++ or c.");
    }
  }

  bool read_debug() {
    if (is({"-G", "--device-debug"})) {
      result_.device_debug = true;
    } else if (is({"-lineinfo", "--generate-line-info", "-gline-tables-only"})) {
      has_line_info_ = true;
    } else if (is({"-g", "--debug", "-g0", "-g1", "-g2", "-g3"}) ||
               starts_with_one_of(word_, {"-ggdb", "-gdwarf"})) {
      has_host_debug_ = word_ != "-g0";
      if (word_.starts_with("-gdwarf")) result_.flags.push_back(word_);
    } else if (takes({"--optimize"}) || (word_ == "-O" && !pending_.empty() &&
                                         parse_integer(pending_.front()) && takes({"-O"}))) {
      result_.optimisation = "-O" + value_;
    } else if (word_.starts_with("-O")) {
      result_.optimisation = word_.starts_with("-O=") ? "-O" + word_.substr(3) : word_;
    } else {
      return false;
    }
    return true;
  }

  void add_include_folder(const std::string& flag, const std::string& folder) {
    Arguments& list = result_.preprocessor_flags;
    // A real toolkit's headers must come after the CPU device's, which are system headers.
    const bool is_toolkit = is_regular_file(folder + "/cuda_runtime.h") ||
                            is_regular_file(folder + "/hip/hip_runtime.h");
    list.insert(list.end(), {is_toolkit ? "-isystem" : flag, folder});
    const Arguments first = torch_header_flags(folder);
    list.insert(list.begin(), first.begin(), first.end());
  }

  bool read_preprocessor() {
    const std::initializer_list<std::pair<const char*, Names>> valued = {
        {"-I", {"-I", "--include-path"}},
        {"-isystem", {"-isystem", "--system-include"}},
        {"-D", {"-D", "--define-macro"}},
        {"-U", {"-U", "--undefine-macro"}},
        {"-include", {"-include", "--pre-include"}},
        {"-iquote", {"-iquote"}},
        {"-idirafter", {"-idirafter"}},
        {"-MF", {"-MF", "--dependency-output"}},
        {"-MT", {"-MT", "--dependency-target-name"}},
        {"-MQ", {"-MQ"}}};
    for (const auto& [flag, names] : valued) {
      if (!takes(names)) continue;
      Arguments& list = flag[1] == 'M' ? result_.dependency_flags : result_.preprocessor_flags;
      if (is_one_of(flag, {"-I", "-isystem"})) {
        for (const std::string& folder : split_folders(value_)) add_include_folder(flag, folder);
      } else {
        const bool is_macro = is_one_of(flag, {"-D", "-U"});
        for (const std::string& value : is_macro ? split_macros(value_) : Arguments{value_})
          list.insert(list.end(), {flag, value});
      }
      return true;
    }
    const std::initializer_list<std::pair<const char*, const char*>> plain = {
        {"-M", "--generate-dependencies"},
        {"-MM", "--generate-nonsystem-dependencies"},
        {"-MD", "--generate-dependencies-with-compile"},
        {"-MMD", "--generate-nonsystem-dependencies-with-compile"},
        {"-MP", "--generate-dependency-targets"}};
    const auto* found = std::ranges::find_if(plain, [&](const auto& flag) {
      return is({flag.first, flag.second});
    });
    if (found == plain.end()) return false;
    result_.dependency_flags.emplace_back(found->first);
    lists_dependencies_ = lists_dependencies_ || is_one_of(found->first, {"-M", "-MM"});
    return true;
  }

  bool read_linker() {
    const auto add = [&](std::string flag) {
      result_.inputs.push_back({std::move(flag), Language::other, false});
    };
    if (is({"-shared", "--shared"})) {
      result_.shared = true;
    } else if (is({"-link", "--link"})) {
      result_.goal = Goal::link;
    } else if (takes({"-Xlinker", "--linker-options"})) {
      for (const std::string& flag : split_words(value_, ",")) {
        add("-Xlinker");
        add(flag);
      }
    } else if (takes({"-L", "--library-path"})) {
      for (const std::string& folder : split_folders(value_)) add("-L" + folder);
    } else if (takes({"-l", "--library"})) {
      for (const std::string& name : split_words(value_, ",")) add("-l" + name);
    } else if (word_.starts_with("-Wl,")) {
      add(word_);
    } else {
      return false;
    }
    return true;
  }

  void settle() {
    if (!result_.module_suffix.empty()) result_.goal = Goal::module;
    if (lists_dependencies_) result_.goal = Goal::dependencies;
    result_.debug_information = has_host_debug_ || has_line_info_ || result_.device_debug;
    // Both vendors optimise kernels unless told otherwise.
    if (result_.optimisation.empty()) result_.optimisation = has_host_debug_ ? "-O0" : "-O2";
    if (result_.device_debug) result_.optimisation = "-O0";
    result_.architecture =
        result_.architecture == 0
            ? default_architecture
            : std::clamp(result_.architecture, oldest_architecture, newest_architecture);
    for (Input& input : result_.inputs) {
      const std::string_view name = base_name(input.text);
      const bool is_binary = name.ends_with(".o") || name.ends_with(".a") || contains(name, ".so");
      if (input.is_file && forced_ && !is_binary) {
        input.language = *forced_;
      } else if (is_hipcc_ &&
                 (input.language == Language::cuda || input.language == Language::cpp)) {
        input.language = Language::hip;
      }
    }
  }

  std::deque<std::string> pending_;
  std::string word_;
  std::string value_;
  Invocation result_;
  std::optional<Language> forced_;
  int option_files_ = 0;
  bool is_hipcc_ = false;
  bool has_target_ = false;
  bool has_host_debug_ = false;
  bool has_line_info_ = false;
  bool lists_dependencies_ = false;
};

}  // namespace

Invocation parse_invocation(const Arguments& arguments) {
  Arguments all;
  const auto add_variable = [&](const char* name) {
    for (std::string& word : split_words(environment_variable(name), " \t\n"))
      all.push_back(std::move(word));
  };
  const bool is_hipcc = std::ranges::find(arguments, "--driver-mode=hipcc") != arguments.end();
  if (!is_hipcc) add_variable("NVCC_PREPEND_FLAGS");
  all.insert(all.end(), arguments.begin(), arguments.end());
  add_variable(is_hipcc ? "HIPCC_COMPILE_FLAGS_APPEND" : "NVCC_APPEND_FLAGS");
  return Parser(all).run();
}

}  // namespace sonde::cc
