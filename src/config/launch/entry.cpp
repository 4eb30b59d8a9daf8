#include "config/launch/entry.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "config/launch/attributes.h"
#include "config/launch/dotenv.h"
#include "config/launch/file.h"
#include "config/launch/words.h"

namespace sonde {
namespace {

using Json = nlohmann::json;

enum class FrontEnd { terminal, editor };

constexpr std::array about_the_entry = {"name",    "type", "request", "presentation",
                                        "linux",   "osx",  "windows", "workspaceFolder",
                                        "adapter", "token"};
constexpr std::array done_by_the_editor = {
    "preLaunchTask",     "postDebugTask", "internalConsoleOptions",
    "serverReadyAction", "debugServer",   "suppressMultipleSessionWarning"};

// Going on without one of these would debug something other than what was meant.
struct Refusal {
  const char* attribute;
  const char* remedy;
};
constexpr const char* run_beside = "Run `sonde dap` on the program's machine instead.";
constexpr std::array refusals = {
    Refusal{"connect", "Sonde does not talk to debugpy. Attach with \"processId\" instead."},
    Refusal{"listen", "Sonde does not talk to debugpy. Attach with \"processId\" instead."},
    Refusal{"port", "Sonde does not talk to debugpy. Attach with \"processId\" instead."},
    Refusal{"miDebuggerServerAddress", run_beside},
    Refusal{"pipeTransport", run_beside},
};

class EntryReader {
 public:
  explicit EntryReader(FrontEnd front_end) : front_end_(front_end) {}

  LaunchEntry read(Attributes entry, bool attach) {
    result_.type = entry.text("type").value_or("");
    const bool is_pair = entry.has("pythonLaunchName") || entry.has("pythonConfig") ||
                         entry.has("entirePythonConfig") || entry.text("type") == "pythoncpp";
    if (is_pair) {
      read_pair(entry);
    } else {
      read_program(entry, attach);
    }
    read_options(entry);
    std::string names;
    for (const std::string& name : unused_) names += (names.empty() ? "" : ", ") + name;
    if (!names.empty()) result_.notice = "These launch attributes have no effect here: " + names;
    return std::move(result_);
  }

 private:
  // A pythoncpp entry: the Python half says what to run, and both halves add options.
  void read_pair(Attributes& pair) {
    Json loaded;
    const auto half = [&](const char* whole, const char* by_name) -> std::optional<Attributes> {
      const Json* inline_entry = pair.value(whole);
      const auto name = pair.text(by_name);
      Workspace workspace = pair.workspace();
      if (inline_entry != nullptr && !inline_entry->empty()) return {{*inline_entry, workspace}};
      if (!name) return std::nullopt;
      if (workspace.file == nullptr) {
        if (loaded.is_null()) loaded = load_launch_file(workspace.folder + "/.vscode/launch.json");
        workspace.file = &loaded;
      }
      return {{find_configuration(*workspace.file, *name), workspace}};
    };
    auto python = half("entirePythonConfig", "pythonLaunchName");
    if (!python) {
      throw Error(ErrorCode::usage, "the pythoncpp entry names no Python entry",
                  "Set \"pythonLaunchName\" to the name of the entry that starts the script.");
    }
    read_program(*python, python->text("request") == "attach");
    read_options(*python);
    if (auto native = half("entireCppConfig", "cppAttachName")) {
      // They say how to find the process that the Python half starts.
      for (const char* name : {"program", "processId"}) native->value(name);
      read_options(*native);
    }
    for (const char* name : {"pythonConfig", "cppConfig", "optimizedLaunch"}) pair.value(name);
  }

  void read_program(Attributes& entry, bool attach) {
    for (const Refusal& refusal : refusals) {
      const Json* value = entry.value(refusal.attribute);
      if (value != nullptr && *value != Json("")) {
        throw Error(ErrorCode::usage, fmt::format("\"{}\" is not supported", refusal.attribute),
                    refusal.remedy);
      }
    }
    if (front_end_ == FrontEnd::editor) read_path_mappings(entry);
    const std::string workspace = on_this_side(entry.workspace().folder);
    Request& request = result_.request;
    request.folder = absolute_path(on_this_side(entry.text("cwd").value_or(workspace)), workspace);
    for (PathMapping& mapping : result_.path_mappings) {
      mapping.program = absolute_path(mapping.program, request.folder);
    }
    const auto path_in = [&](const char* name) {
      const std::string path = on_this_side(entry.text(name).value_or(""));
      return path.empty() ? path : absolute_path(path, request.folder);
    };
    if (std::string core = path_in("coreDumpPath"); !core.empty()) {
      entry.value("program");  // the core names it
      result_.core = {std::move(core), path_in("sysroot"), path_in("gpuCore")};
      return;
    }
    if (attach) {
      entry.value("program");  // gdb needs it to be named; Sonde doesn't
      result_.attach_to = process_of(entry);
      return;
    }
    read_environment(entry, workspace);
    request.program = on_this_side(entry.text("program").value_or(""));
    request.module = entry.text("module").value_or("");
    request.code = entry.text("code");
    // In such an entry, "program" is a file of tests, which does nothing when it is run by itself.
    const bool is_test = std::ranges::count(entry.texts("purpose"), "debug-test") > 0;
    const bool adds_pytest = is_test && request.module.empty() && !request.code;
    const std::string tests = adds_pytest ? std::exchange(request.program, {}) : "";
    if (adds_pytest) request.module = "pytest";
    const std::array given = {!request.program.empty(), !request.module.empty(), !!request.code};
    if (std::ranges::count(given, true) != 1) {
      throw Error(ErrorCode::usage,
                  R"(a launch needs exactly one of "program", "module" and "code")",
                  R"(For example: "program": "${workspaceFolder}/train.py".)");
    }
    read_interpreter(entry);
    read_arguments(entry);
    if (!tests.empty()) request.arguments.insert(request.arguments.begin(), tests);
  }

  [[nodiscard]] std::string on_this_side(const std::string& path) const {
    const auto mapped =
        map_path(result_.path_mappings, path, &PathMapping::editor, &PathMapping::program);
    // A remoteRoot of "." is the working folder, which is not known yet.
    return mapped && mapped->starts_with('/') ? *mapped : path;
  }

  static ProcessId process_of(Attributes& entry) {
    const Json* value = entry.value("processId");
    const std::string text = value == nullptr     ? ""
                             : value->is_string() ? value->get<std::string>()
                                                  : value->dump();
    if (text.empty() || text.starts_with("${command:")) {
      throw Error(ErrorCode::usage, "no process was chosen to attach to",
                  "Set \"processId\" to its number; only an editor can show a picker.");
    }
    const std::string expanded = entry.expand(text, "processId");
    const auto id =
        parse_integer(trim(split(expanded, ':').front()));  // "4711:python" is cuda-gdb's
    if (!id || *id <= 0 || *id > std::numeric_limits<ProcessId>::max()) {
      throw wrong_attribute("processId", "the number of a process, not " + expanded);
    }
    return static_cast<ProcessId>(*id);
  }

  // cppdbg lets the file beat `environment`, and debugpy lets `env` beat the file.
  void read_environment(Attributes& entry, const std::string& workspace) {
    auto& changes = result_.request.environment;
    const auto add = [&](const std::string& name, const Json* value, const char* attribute) {
      if (name.empty() || contains(name, "=")) throw wrong_attribute(attribute, "made of names");
      std::optional<std::string> text;
      if (value != nullptr && !value->is_null()) {
        text = substitute(entry.expand(*value, attribute), [&](std::string_view other) {
          return variable_after(changes, other).value_or("");
        });
      }
      changes.push_back({name, std::move(text)});
    };
    for (Attributes& item : entry.objects("environment")) {
      add(item.text("name").value_or(""), item.value("value"), "environment");
    }
    const auto type = entry.text("type");
    const bool is_native = type == "cppdbg" || type == "cuda-gdb" || entry.has("environment");
    const std::string usual = absolute_path(".env", workspace);
    const auto named = entry.text("envFile");
    const std::string file = named ? absolute_path(on_this_side(*named), workspace) : usual;
    if (file != usual || ((named || !is_native) && is_regular_file(file))) {
      read_environment_file(file, changes);
    }
    if (const Json* variables = entry.value("env")) {
      if (!variables->is_object()) throw wrong_attribute("env", R"(like {"NAME": "value"})");
      for (const auto& item : variables->items()) add(item.key(), &item.value(), "env");
    }
  }

  void read_interpreter(Attributes& entry) {
    Request& request = result_.request;
    std::vector<std::string> words;
    if (const Json* python = entry.value("python"); python != nullptr && python->is_array()) {
      words = entry.texts("python");
    } else {
      words = {entry.text(python != nullptr ? "python" : "pythonPath").value_or("")};
    }
    if (!words.empty()) {
      request.python = on_this_side(words.front());
      request.python_arguments.assign(words.begin() + 1, words.end());
    }
    for (std::string& word : entry.texts("pythonArgs")) {
      request.python_arguments.push_back(std::move(word));
    }
  }

  void read_arguments(Attributes& entry) {
    Request& request = result_.request;
    if (const Json* words = entry.value("args"); words != nullptr && words->is_string()) {
      request.arguments =
          split_arguments(on_this_side(entry.expand(*words, "args")), request.folder,
                          request.environment, &request.redirections);
      return;
    }
    const bool through_shell = entry.text("type") == "cppdbg" || entry.has("MIMode");
    // There debugpy passes > on as an argument, so no file may be overwritten for it.
    const bool keeps_output = !through_shell && entry.text("console") == "internalConsole";
    const std::vector<std::string> words = entry.texts("args");
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (through_shell && *word == "|") {
        throw Error(ErrorCode::usage, "\"args\" uses |, which takes a shell",
                    "Debug a shell script that holds the command.");
      }
      if (word->empty() || redirection_symbol(*word) != *word || (keeps_output && *word != "<")) {
        request.arguments.push_back(on_this_side(*word));
        continue;
      }
      Redirection& redirection = request.redirections.emplace_back(Redirection{*word});
      if (!takes_path(redirection.symbol)) continue;
      if (++word == words.end()) throw missing_file(redirection.symbol);
      redirection.path = absolute_path(on_this_side(*word), request.folder);
    }
  }

  void read_checks(Attributes& entry) {
    Request& request = result_.request;
    CheckChoices& choices = request.check_choices;
    const auto set = [&](std::string& choice, const char* name) {
      choice = entry.text(name).value_or(choice);
    };
    if (const Json* check = entry.value("check"); check != nullptr && check->is_string()) {
      set(choices.kinds, "check");
      request.check = true;
    } else {
      request.check = entry.flag("check").value_or(request.check);
    }
    set(choices.kernels, "checkKernels");
    set(choices.launches, "checkLaunches");
    set(choices.blocks, "checkBlocks");
    if (const auto file = entry.text("suppressions"))
      choices.suppressions = absolute_path(on_this_side(*file), entry.workspace().folder);
  }

  void read_options(Attributes& entry) {
    Request& request = result_.request;
    const auto set = [&](bool& option, const char* name) {
      option = entry.flag(name).value_or(option);
    };
    request.stop_on_entry |= entry.flag("stopOnEntry").value_or(false);
    request.stop_on_entry |= entry.flag("stopAtEntry").value_or(false);
    set(request.just_my_code, "justMyCode");
    set(request.follow_children, "subProcess");
    read_checks(entry);
    set(request.track_writes, "trackWrites");
    set(request.serialize, "serialize");
    set(result_.break_on_launch, "breakOnLaunch");
    request.device = entry.text("device").value_or(request.device);

    if (entry.text("MIMode").value_or("gdb") != "gdb") unused_.insert("MIMode");
    for (Attributes& command : entry.objects("setupCommands")) {
      add_setup(command.text("text").value_or(""), command.flag("ignoreFailures").value_or(false));
    }
    for (const std::string& command : entry.texts("initCommands")) add_setup(command, false);
    read_console(entry);
    if (front_end_ == FrontEnd::editor) {
      set(result_.show_return_value, "showReturnValue");
      set(result_.no_debug, "noDebug");
      read_source_map(entry);
      for (const char* name : done_by_the_editor) entry.value(name);
    }
    for (const char* name : about_the_entry) entry.value(name);
    for (std::string& name : entry.unused()) unused_.insert(std::move(name));
  }

  // gdb comes only when the program stops, so what must hold from the start is done without it.
  void add_setup(std::string_view text, bool may_fail) {
    text = trim(text);
    if (text.empty() || text == "-enable-pretty-printing") return;
    std::string command(text);
    if (text.starts_with("-gdb-set ")) command.replace(0, 8, "set");
    if (text.starts_with("-break-insert ")) command.replace(0, 13, "break");
    if (command.starts_with("break -f ")) command.erase(5, 3);
    const auto after = [&](std::string_view start) {
      return std::string(command.starts_with(start) ? trim(command.substr(start.size())) : "");
    };
    if (const auto place = after("break ") + after("b "); !place.empty()) {
      result_.request.breakpoints.push_back(place);
    } else if (const auto setting = after("set environment ") + after("set env ");
               !setting.empty()) {
      const std::size_t end = std::min(setting.find_first_of(" ="), setting.size());
      const std::size_t value = std::min(setting.find_first_not_of(" =", end), setting.size());
      result_.request.environment.push_back({setting.substr(0, end), setting.substr(value)});
    } else if (const auto paths = split_arguments(after("set substitute-path "), "/", {});
               paths.size() == 2 && front_end_ == FrontEnd::editor) {
      result_.source_mappings.push_back({paths[1], paths[0]});
    } else if (command.starts_with('-') || command.starts_with("set follow-fork-mode") ||
               command.starts_with("set detach-on-fork") || !paths.empty()) {
      unused_.insert(fmt::format("the setup command `{}`", text));
    } else {
      result_.setup_commands.push_back({command, may_fail});
    }
  }

  void read_console(Attributes& entry) {
    using enum LaunchEntry::Console;
    if (entry.flag("externalConsole").value_or(false)) result_.console = external_terminal;
    const auto console = entry.text("console");
    if (!console) return;
    if (console == "internalConsole") {
      result_.console = debug_console;
    } else if (console == "integratedTerminal") {
      result_.console = integrated_terminal;
    } else if (console == "externalTerminal") {
      result_.console = external_terminal;
    } else {
      throw wrong_attribute("console", "integratedTerminal, internalConsole or externalTerminal");
    }
  }

  void read_path_mappings(Attributes& entry) {
    for (Attributes& item : entry.objects("pathMappings")) {
      const auto local = item.text("localRoot");
      const auto remote = item.text("remoteRoot");
      if (!local || !remote) {
        throw wrong_attribute("pathMappings", "pairs of \"localRoot\" and \"remoteRoot\"");
      }
      result_.path_mappings.push_back({*local, *remote});
    }
  }

  void read_source_map(Attributes& entry) {
    const Json* map = entry.value("sourceFileMap");
    if (map == nullptr) return;
    if (!map->is_object()) throw wrong_attribute("sourceFileMap", R"(like {"/built": "/now"})");
    for (const auto& item : map->items()) {
      const Json& now =
          item.value().contains("editorPath") ? item.value()["editorPath"] : item.value();
      result_.source_mappings.push_back(
          {entry.expand(now, "sourceFileMap"), entry.expand(item.key(), "sourceFileMap")});
    }
  }

  FrontEnd front_end_;
  LaunchEntry result_;
  std::set<std::string> unused_;
};

}  // namespace

LaunchEntry read_launch_file(std::string_view reference) {
  // Names such as "Python: Current File" have colons, and so may paths.
  std::size_t end = reference.find(':');
  while (end != std::string_view::npos && !is_regular_file(std::string(reference.substr(0, end)))) {
    end = reference.find(':', end + 1);
  }
  const std::string path(reference.substr(0, end));
  const std::string name(end == std::string_view::npos ? "" : reference.substr(end + 1));
  const Json file = load_launch_file(path);
  std::string folder(folder_of(absolute_path(path, current_folder())));
  if (base_name(folder) == ".vscode") folder = std::string(folder_of(folder));
  try {
    Attributes entry(find_configuration(file, name), {folder, &file});
    const std::string request = entry.text("request").value_or("launch");
    if (request != "launch" && request != "attach") {
      throw wrong_attribute("request", "launch or attach");
    }
    return EntryReader(FrontEnd::terminal).read(entry, request == "attach");
  } catch (const Error& error) {
    throw Error(ErrorCode::usage, fmt::format("{}: {}", path, error.cause()), error.remedy());
  }
}

LaunchEntry read_editor_entry(const Json& arguments, bool attach) {
  const std::string here = current_folder();
  const std::string folder = Attributes(arguments, {here}).text("workspaceFolder").value_or(here);
  return EntryReader(FrontEnd::editor).read({arguments, {folder}}, attach);
}

}  // namespace sonde
