// NVRTC: keeps a program's source where a debugger can list it, and has `sonde cc` compile it.
#include "nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "cuda.h"
#include "driver/compiler.h"
#include "engine/options.h"
#include "engine/text.h"
#include "module_image.h"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier)
  std::string source;
  std::string name;
  std::vector<std::pair<std::string, std::string>> headers;  // name and text
  std::vector<std::string> expressions;
  std::vector<std::string> lowered_names;
  sonde_cpu::driver::Compiled output;
};

namespace sonde_cpu::driver {
namespace {

using Program = _nvrtcProgram;

constexpr std::array architectures = {60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};

// The starts of NVRTC's options that nvcc lacks, and that mean nothing on a CPU. Without dashes.
constexpr std::array<std::string_view, 21> ignored_options = {"default-device",
                                                              "device-as-default-execution-space",
                                                              "builtin-",
                                                              "device-int128",
                                                              "device-float128",
                                                              "minimal",
                                                              "no-source-include",
                                                              "pch",
                                                              "create-pch",
                                                              "use-pch",
                                                              "instantiate-templates-in-pch",
                                                              "no-cache",
                                                              "split-compile",
                                                              "time",
                                                              "optimization-info",
                                                              "opt-info",
                                                              "brief-diag",
                                                              "no-display-error-number",
                                                              "no-err-no",
                                                              "gen-opt-lto",
                                                              "Ofast-compile"};

// The debugger and the checks need every line and variable, whatever the program asked for. A
// library's own kernels opt out with --optimize.
bool wants_debugging(const std::vector<std::string>& arguments) {
  return (options().check || dlsym(RTLD_DEFAULT, "sonde_agent_option") != nullptr) &&
         std::ranges::none_of(
             arguments, [](const std::string& word) { return word.starts_with("--optimize"); });
}

void add_option(std::string_view option, std::vector<std::string>& arguments) {
  option.remove_prefix(std::min(option.find_first_not_of(' '), option.size()));
  option = option.substr(0, option.find_last_not_of(' ') + 1);
  const std::string_view name =
      option.substr(std::min(option.find_first_not_of('-'), option.size()));
  if (option.empty() ||
      std::ranges::any_of(ignored_options, [&](auto start) { return name.starts_with(start); }))
    return;
  // One option may be a flag, a space and a value: "-D N=4". "-I/my folder" is one word.
  const std::size_t space = option.find_first_of(" =");
  const bool has_value_joined = option.starts_with("-I") || option.starts_with("-D");
  if (space != std::string_view::npos && option[space] == ' ' &&
      (space == 2 || !has_value_joined)) {
    arguments.emplace_back(option.substr(0, space));
    option.remove_prefix(option.find_first_not_of(' ', space));
  }
  arguments.emplace_back(option);
}

std::string line_mark(std::string_view file) {
  std::string mark = "#line 1 \"";
  for (const char letter : file) {
    mark += letter == '"' || letter == '\\' || letter == '\n' ? format("\\%03o", letter)
                                                              : std::string(1, letter);
  }
  return mark + "\"\n";
}

// A name from the program, made into a path that stays inside the folder of kept sources.
std::string inside(std::string name) {
  for (std::size_t at = 0; (at = name.find("../")) != std::string::npos;) name.erase(at, 3);
  return name;
}

// Returns the arguments that name the source, or none after a failure, which is then in the log.
std::vector<std::string> keep_sources(Program& program) {
  std::vector<std::string> arguments;
  std::string text = program.source;
  // A source that was read from a file keeps that file's name, so breakpoints there work.
  std::array<char, PATH_MAX> real{};
  if (realpath(program.name.c_str(), real.data()) != nullptr) {
    const std::string path = real.data();
    arguments = {"-iquote", path.substr(0, path.rfind('/') + 1)};
    if (const auto original = read_file(path); original && text.starts_with(*original))
      text = line_mark(path) + text;
  } else {
    arguments = {"-iquote", "."};
  }
  for (std::size_t index = 0; index < program.expressions.size(); ++index) {
    const std::string& expression = program.expressions[index];
    const bool has_ampersand = expression.find('&') == expression.find_first_not_of(" (");
    text += "\n\n" + line_mark("name expression") +
            format("SONDE_CPU_NAME_EXPRESSION(%zu, %s%s)", index, has_ampersand ? "" : "&",
                   expression.c_str());
  }
  std::string all = text;
  for (const auto& [name, header] : program.headers)
    all.append(1, '\0').append(name).append(1, '\0').append(header);
  const std::string folder = cached_path("sources", all);
  // An absolute name is often a temporary file's, which would defeat the cache.
  const std::string base =
      inside(program.name.substr(program.name.starts_with('/') ? program.name.rfind('/') + 1 : 0));
  const std::string source = folder + '/' + (base.ends_with(".cu") ? base : base + ".cu");
  std::string problem = keep(source, text);
  for (const auto& [name, header] : program.headers) {
    if (problem.empty()) problem = keep(folder + '/' + inside(name), header);
  }
  if (!problem.empty()) {
    program.output = {.log = "sonde: " + problem + '\n'};
    return {};
  }
  arguments.insert(arguments.end(), {"-I", folder, source});
  return arguments;
}

nvrtcResult give_size(nvrtcProgram program, std::string Compiled::*part, std::size_t* size) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (size == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *size = (program->output.*part).size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult give_text(nvrtcProgram program, std::string Compiled::*part, char* text) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (text == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  std::memcpy(text, (program->output.*part).c_str(), (program->output.*part).size() + 1);
  return NVRTC_SUCCESS;
}

}  // namespace
}  // namespace sonde_cpu::driver

using namespace sonde_cpu::driver;

const char* nvrtcGetErrorString(nvrtcResult result) {
#define SONDE_CPU_NAME(name, value) \
  case NVRTC_ERROR_##name:          \
    return "NVRTC_ERROR_" #name;
  switch (result) {
    SONDE_CPU_NVRTC_ERRORS(SONDE_CPU_NAME)
    case NVRTC_SUCCESS:
      return "NVRTC_SUCCESS";
  }
  return "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  if (major == nullptr || minor == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *major = CUDA_VERSION / 1000;
  *minor = CUDA_VERSION % 1000 / 10;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  if (count == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* found) {
  if (found == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  std::ranges::copy(architectures, found);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int header_count, const char* const* headers,
                               const char* const* header_names) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (source == nullptr || header_count < 0 ||
      (header_count > 0 && (headers == nullptr || header_names == nullptr)))
    return NVRTC_ERROR_INVALID_INPUT;
  Program made = {.source = source,
                  .name = name != nullptr && *name != '\0' ? name : "default_program"};
  for (int index = 0; index < header_count; ++index) {
    if (headers[index] == nullptr || header_names[index] == nullptr)
      return NVRTC_ERROR_INVALID_INPUT;
    made.headers.emplace_back(header_names[index], headers[index]);
  }
  *program = new Program(std::move(made));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (program == nullptr || *program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  delete std::exchange(*program, nullptr);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* expression) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (expression == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  if (!program->output.image.empty()) return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
  program->expressions.emplace_back(expression);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count,
                                const char* const* options) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (option_count < 0 || (option_count > 0 && options == nullptr))
    return NVRTC_ERROR_INVALID_INPUT;
  std::vector<std::string> arguments = keep_sources(*program);
  if (arguments.empty()) return NVRTC_ERROR_INTERNAL_ERROR;
  arguments.insert(arguments.end(), {"-std=c++17", "-D__CUDACC_RTC__"});
  for (int index = 0; index < option_count; ++index) {
    if (options[index] == nullptr) return NVRTC_ERROR_INVALID_INPUT;
    add_option(options[index], arguments);
  }
  if (wants_debugging(arguments)) arguments.emplace_back("-G");
  program->output = compile_module(arguments);
  if (auto image = sonde_cpu::module_image::read(program->output.image.c_str())) {
    program->lowered_names = std::move(image->lowered_names);
    return NVRTC_SUCCESS;
  }
  return program->output.log.find("unrecognized command") != std::string::npos
             ? NVRTC_ERROR_INVALID_OPTION
             : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* expression, const char** name) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (expression == nullptr || name == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  if (program->output.image.empty()) return NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
  const auto index = static_cast<std::size_t>(std::ranges::find(program->expressions, expression) -
                                              program->expressions.begin());
  if (index >= program->lowered_names.size()) return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  *name = program->lowered_names[index].c_str();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return give_size(program, &Compiled::log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return give_text(program, &Compiled::log, log);
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return give_size(program, &Compiled::image, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* image) {
  return give_text(program, &Compiled::image, image);
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return nvrtcGetPTXSize(program, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  return nvrtcGetPTX(program, image);
}
nvrtcResult nvrtcGetLTOIRSize(nvrtcProgram program, size_t* size) {
  return nvrtcGetPTXSize(program, size);
}
nvrtcResult nvrtcGetLTOIR(nvrtcProgram program, char* image) {
  return nvrtcGetPTX(program, image);
}
