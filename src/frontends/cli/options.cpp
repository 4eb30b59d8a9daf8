#include "frontends/cli/options.h"

#include <fmt/format.h>
#include <getopt.h>

#include <array>

#include "base/error.h"

namespace sonde::cli {
namespace {

struct Option {
  const char* name;
  char letter;
  std::string_view value;  // empty for a switch, and in brackets if it may be left out
  std::string_view summary;
  void (*apply)(Options& options, const char* value);  // none: this version lacks it
};

template <auto member>
void turn_on(Options& options, const char* /*value*/) {
  options.*member = true;
}

template <auto member>
void store(Options& options, const char* value) {
  options.*member = value;
}

template <auto member>
void append(Options& options, const char* value) {
  (options.*member).emplace_back(value);
}

void turn_on_check(Options& options, const char* kinds) {
  options.check = true;
  if (kinds == nullptr) return;
  options.check_kinds = (options.check_kinds ? *options.check_kinds + "," : "") + kinds;
}

// An option that means nothing without --check turns it on.
template <auto member>
void store_for_check(Options& options, const char* value) {
  options.*member = value;
  options.check = true;
}

bool has_optional_value(const Option& option) {
  return option.value.starts_with("[=");
}

constexpr std::array table = {
    Option{"break", 'b', "LOCATION", "Stop at FILE:LINE, a function or a kernel; may add 'if ...'",
           append<&Options::breakpoints>},
    Option{"ex", 'x', "COMMAND", "Run a command of the prompt, in order from the first stop",
           append<&Options::commands>},
    Option{"init", 0, "FILE", "Run the commands in FILE before the program starts",
           store<&Options::init>},
    Option{"no-init", 0, "", "Leave out the commands in ~/.config/sonde/init",
           turn_on<&Options::no_init>},
    Option{"batch", 0, "", "Never prompt: after the -x commands, run to the end",
           turn_on<&Options::batch>},
    Option{"aslr", 0, "on|off", "Randomise the program's addresses; by default, only in a batch",
           store<&Options::aslr>},
    Option{"json", 0, "", "Write Sonde's own output as JSON Lines", turn_on<&Options::json>},
    Option{"output", 0, "FILE", "Write Sonde's own output to FILE", store<&Options::output>},
    Option{"python", 0, "PATH", "The interpreter; by default the active environment's, or python3",
           store<&Options::python>},
    Option{"device", 0, "DEVICE", "Where kernels run: auto (default), cuda, rocm, cpu or none",
           store<&Options::device>},
    Option{"config", 0, "FILE[:NAME]", "Run an entry of a launch.json", store<&Options::config>},
    Option{"check", 0, "[=KINDS]", "Check kernels for memory errors, races and missing syncs",
           turn_on_check},
    Option{"check-kernels", 0, "NAMES", "Check only these kernels, as in scan,reduce_*",
           store_for_check<&Options::check_kernels>},
    Option{"check-launches", 0, "LIST", "Check only these launches, as in 1-3,100-",
           store_for_check<&Options::check_launches>},
    Option{"check-blocks", 0, "LIST", "Check only these blocks of each launch, as in 0-7",
           store_for_check<&Options::check_blocks>},
    Option{"keep-going", 0, "", "Report each faulty line once and run on; status 134 at the end",
           [](Options& options, const char*) { options.keep_going = options.check = true; }},
    Option{"suppressions", 0, "FILE", "Ignore the reports that FILE lists",
           store_for_check<&Options::suppressions>},
    Option{"report", 0, "FILE.sarif", "Also write the reports as SARIF",
           store_for_check<&Options::report>},
    Option{"track-writes", 0, "", "Keep each word's last writer for the whole run, for `origin`",
           turn_on<&Options::track_writes>},
    Option{"history", 0, "MIB", "Keep this much for going back in a kernel; 512, or 0 for none",
           store<&Options::history>},
    Option{"seed", 0, "N", "Shuffle the CPU device's blocks and threads, the same way for each N",
           store<&Options::seed>},
    Option{"serialize", 0, "", "Make a GPU's launches and copies synchronous",
           turn_on<&Options::serialize>},
    Option{"gpu-core", 0, "FILE",
           "The GPU's core: for `run` to write at a fault, or `core` to read",
           store<&Options::gpu_core>},
    Option{"listen", 0, "[HOST:]PORT", "Debug ranks on other hosts, started with `sonde join`",
           store<&Options::listen>},
    Option{"no-children", 0, "", "Debug only the program, not the processes that it starts",
           turn_on<&Options::no_children>},
    Option{"hang-after", 0, "SECONDS",
           "Stop and say why, when the program has been stuck that long",
           store<&Options::hang_after>},
    Option{"save-core", 0, "FILE", "Save a core on a crash or a hang", store<&Options::save_core>},
    Option{"sysroot", 0, "DIR", "Look for a core's libraries below DIR", store<&Options::sysroot>},
    Option{"help", 'h', "", "Show this help", turn_on<&Options::help>},
};

// What getopt returns for an option: its letter, or else a number that is no letter.
int code_of(const Option& option) {
  return option.letter != 0 ? option.letter : 256 + static_cast<int>(&option - table.data());
}

const Option* option_with(int code) {
  for (const Option& option : table) {
    if (code_of(option) == code) return &option;
  }
  return nullptr;
}

// getopt takes abbreviations, which a later option could make ambiguous.
bool is_spelled_out(std::string_view word, const Option& option) {
  return !word.starts_with("--") || word.substr(2, word.find('=') - 2) == option.name;
}

void apply(int code, std::string_view word, Options& options) {
  const Option* option = option_with(code == ':' ? optopt : code);
  if (option == nullptr || !is_spelled_out(word, *option)) {
    throw Error(ErrorCode::usage, fmt::format("{} is not an option of Sonde", word),
                "The program's own options go after its name; `sonde --help` lists Sonde's.");
  }
  if (option->apply == nullptr) {
    throw Error(ErrorCode::usage, fmt::format("--{} is not in this version of Sonde", option->name),
                "`sonde --help` lists the options that are.");
  }
  if (code == ':') {
    throw Error(ErrorCode::usage, fmt::format("{} needs a value", word),
                fmt::format("Write: {} {}", word, option->value));
  }
  if (word == "-ex" || word == "-batch") {
    throw Error(ErrorCode::usage, fmt::format("{} needs two dashes", word),
                fmt::format("Write: -{}", word));
  }
  option->apply(options, optarg);
}

}  // namespace

void read_options(const std::vector<std::string>& words, Options& options) {
  std::string letters = "+:";
  std::vector<option> names;
  for (const Option& known : table) {
    const bool is_switch = known.value.empty();
    if (known.letter != 0) letters.append(1, known.letter).append(is_switch ? "" : ":");
    const int takes = has_optional_value(known) ? optional_argument : required_argument;
    names.push_back({known.name, is_switch ? no_argument : takes, nullptr, code_of(known)});
  }
  names.push_back({});
  std::vector<std::string> copies = words;
  copies.insert(copies.begin(), "sonde");
  std::vector<char*> argv;
  argv.reserve(copies.size());
  for (std::string& word : copies) argv.push_back(word.data());

  const int count = static_cast<int>(argv.size());
  int next = 1;
  optind = 0;
  while (next < count) {
    const std::string_view word = copies[next];
    if (word.starts_with("-m") || word.starts_with("-c")) break;
    const int code = getopt_long(count, argv.data(), letters.c_str(), names.data(), nullptr);
    next = optind;
    if (code == -1) break;
    apply(code, word, options);
  }
  options.program.assign(copies.begin() + next, copies.end());
}

bool asks_for_help(const std::vector<std::string>& words) {
  Options options;
  try {
    read_options(words, options);
  } catch (const Error&) {
    return options.help;
  }
  return options.help;
}

std::string describe_options() {
  std::string text;
  for (const Option& option : table) {
    if (option.apply == nullptr) continue;
    const std::string letter = option.letter != 0 ? fmt::format("-{},", option.letter) : "";
    text += fmt::format(
        "  {:<4}{:<22} {}\n", letter,
        fmt::format("--{}{}{}", option.name, has_optional_value(option) ? "" : " ", option.value),
        option.summary);
  }
  return text;
}

}  // namespace sonde::cli
