#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/files.h"
#include "base/long_work.h"
#include "base/text.h"
#include "frontends/commands/dispatch.h"
#include "frontends/commands/source_files.h"
#include "frontends/commands/table.h"
#include "frontends/commands/warps.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

// With the kernel thread that it stopped in, if it did.
ThreadRef thread_with_id(CommandContext& context, ThreadId id) {
  const ProcessId process = context.process();
  const auto stop = context.stops().of(process);
  if (!stop || stop->frame.thread.thread != id) return {process, id};
  // A kernel on a GPU runs beside the host's threads, not on one.
  const std::optional<KernelThread>& kernel = stop->frame.thread.kernel;
  return kernel && kernel->launch.device != "cpu" && kernel->launch.device != "simulator"
             ? ThreadRef{process, id}
             : stop->frame.thread;
}

// Most threads wait in some library, which says little about them.
std::optional<Frame> users_python_caller(const std::vector<Frame>& frames) {
  const auto is_users = [](const Frame& each) {
    return !each.hidden() && each.line > 0 && !is_python_library(each.file);
  };
  const auto found = std::ranges::find_if(frames, is_users);
  const bool adds = found != frames.end() && found->kind == FrameKind::python &&
                    &*found != &frames[first_shown(frames)];
  return adds ? std::optional(*found) : std::nullopt;
}

Outcome threads(CommandContext& context, std::string_view /*none*/) {
  const std::optional<FrameRef>& focus = context.stops().focus();
  std::vector<ThreadReport> reports;
  for (const ThreadInfo& thread : context.session().threads(context.process())) {
    ThreadReport& report = reports.emplace_back(ThreadReport{thread});
    if (!focus) continue;
    LongWork::checkpoint("Reading the threads' stacks");
    report.selected = thread.id == focus->thread.thread;
    const std::vector<Frame> frames = context.session().stack(
        report.selected ? focus->thread : thread_with_id(context, thread.id));
    if (!frames.empty()) report.frame = frames[first_shown(frames)];
    report.caller = users_python_caller(frames);
  }
  context.view().threads(reports);
  return {};
}

// A list's row is meant by its place, from 1, or else by the system's id.
template <class Row>
int id_from(const std::vector<Row>& rows, std::string_view text, std::string_view noun,
            std::string_view listed_by) {
  const auto number = parse_integer(text);
  if (number && *number >= 1 && *number <= std::ssize(rows)) return rows[*number - 1].id;
  for (const Row& row : rows) {
    if (row.id == number) return row.id;
  }
  throw Error(ErrorCode::usage, fmt::format("there is no {} {}", noun, text),
              fmt::format("`{}` lists them.", listed_by));
}

// "all", or numbers and ranges. Returns their places in `all`, and leaves the rest of the text.
std::vector<std::size_t> take_thread_list(const std::vector<ThreadInfo>& all,
                                          std::string_view& text) {
  std::vector<std::size_t> places;
  const auto place_of_thread = [&](std::string_view number) -> std::size_t {
    return std::ranges::find(all, id_from(all, number, "thread", "threads"), &ThreadInfo::id) -
           all.begin();
  };
  for (Cut cut = cut_word(text); !cut.first.empty(); cut = cut_word(text = cut.rest)) {
    const bool is_all = cut.first == "all" && places.empty();
    const std::size_t dash = cut.first.find('-');
    if (!is_all && !parse_integer(cut.first.substr(0, dash))) break;
    const std::size_t first = is_all ? 0 : place_of_thread(cut.first.substr(0, dash));
    const std::size_t last = is_all ? all.size() - 1 : place_of_thread(cut.first.substr(dash + 1));
    for (std::size_t place = first; place <= last; ++place) places.push_back(place);
  }
  return places;
}

Outcome apply_in_threads(CommandContext& context, std::string_view line) {
  const FrameRef focus = context.focus();
  const std::vector<ThreadInfo> all = context.session().threads(focus.thread.process);
  const std::vector<std::size_t> places = take_thread_list(all, line);
  bool is_silent = false;
  for (Cut cut = cut_word(line); cut.first.starts_with('-'); cut = cut_word(line)) {
    is_silent = is_silent || cut.first == "-s";
    line = cut.rest;
  }
  if (places.empty() || line.empty()) {
    throw Error(ErrorCode::usage, "`thread apply` needs threads and a command",
                "For example: thread apply all bt");
  }
  for (const std::size_t place : places) {
    LongWork::checkpoint("Going through the threads");
    const ThreadInfo& each = all[place];
    context.view().message(
        fmt::format("Thread {} ({}, {}):", place + 1, each.id, each.best_name()));
    try {
      const ThreadRef thread = thread_with_id(context, each.id);
      const FrameRef innermost{thread, first_shown(context.session().stack(thread))};
      run_in_frame(context, each.id == focus.thread.thread ? focus : innermost, line);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      if (!is_silent) context.view().notice(error.cause());
    }
  }
  return {};
}

Outcome apply_in_all_threads(CommandContext& context, std::string_view line) {
  return apply_in_threads(context, fmt::format("all -s {}", line));
}

Outcome thread(CommandContext& context, std::string_view text) {
  if (text.empty()) return threads(context, {});
  if (const auto [first, rest] = cut_word(text); first == "apply")
    return apply_in_threads(context, rest);
  context.select_thread(thread_with_id(context, thread_called(context, text)));
  return {};
}

Outcome kernels(CommandContext& context, std::string_view /*none*/) {
  context.view().kernels(context.session().kernels(context.focus().thread.process));
  return {};
}

Outcome launches(CommandContext& context, std::string_view /*none*/) {
  context.view().launches(context.session().launches(context.process()));
  return {};
}

// Without its version, and without the hash that a wheel adds to the libraries that it carries.
std::string_view family_of(std::string_view path) {
  std::string_view name = base_name(path);
  if (name.starts_with("libpython")) return "libpython";
  name = name.substr(0, name.find(".so"));
  const std::size_t dash = name.rfind('-');
  const bool hashed = dash != std::string_view::npos && name.size() - dash > 8 &&
                      parse_hex(name.substr(dash + 1, 8));
  return name.starts_with("lib") ? name.substr(0, hashed ? dash : name.size()) : path;
}

void point_out_twins(View& view, const std::vector<Library>& libraries) {
  std::map<std::string_view, std::string_view> paths;
  for (const Library& library : libraries) {
    const auto first = paths.try_emplace(family_of(library.path), library.path).first;
    if (first->second == library.path) continue;
    view.notice(fmt::format("{} is loaded twice, and each copy has its own state: {} and {}",
                            first->first, first->second, library.path));
  }
}

Outcome libraries(CommandContext& context, std::string_view part) {
  std::vector<Library> all = context.session().libraries(context.process());
  std::erase_if(all, [&](const Library& library) { return !contains(library.path, part); });
  context.view().libraries(all);
  point_out_twins(context.view(), all);
  return {};
}

// By its place in the list, from 1, or by its name.
KernelThread first_thread_of(const std::vector<RunningKernel>& kernels, std::string_view name) {
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const RunningKernel& kernel = kernels[i];
    if (name != std::to_string(i + 1) && name != kernel.launch.kernel) continue;
    for (const KernelThreadRange& range : kernel.threads) {
      if (range.state == "stopped" || range.state == "waiting") {
        return {kernel.launch, range.block, range.first};
      }
    }
  }
  throw Error(ErrorCode::usage, fmt::format("no thread of a kernel {} is live", name),
              "Give a name that `kernels` lists, or its place in that list.");
}

Outcome warps(CommandContext& context, std::string_view /*none*/) {
  context.view().variables(list_warps(context));
  return {};
}

Outcome focus(CommandContext& context, std::string_view argument) {
  ThreadRef from = current_kernel_thread(context);
  if (const auto [first, rest] = cut_word(argument); first == "kernel") {
    const auto [name, coordinates] = cut_word(rest);
    from.kernel = first_thread_of(context.session().kernels(from.process), name);
    argument = coordinates;
  }
  Coordinates block = from.kernel.value().block;
  Coordinates thread = from.kernel.value().thread;
  std::string text(argument);
  std::ranges::replace_if(
      text, [](char c) { return c == ',' || c == '(' || c == ')'; }, ' ');
  const std::vector<std::string_view> words = words_of(text);
  for (auto word = words.begin(); word != words.end();) {
    if (*word != "block" && *word != "thread") {
      throw misuse("focus", fmt::format("`focus` expected block or thread, not {}", *word));
    }
    const std::string_view part = *word++;
    Coordinates& target = part == "block" ? block : thread;
    target = {};
    std::size_t axis = 0;
    while (word != words.end() && axis < target.size() && parse_integer(*word)) {
      target.at(axis++) = number_from(*word++, "a coordinate", 0);
    }
    if (axis == 0) throw misuse("focus", fmt::format("`focus {}` needs X[,Y[,Z]]", part));
  }
  context.select_thread(context.session().focus(from, block, thread));
  return {};
}

constexpr std::array program_table = {
    Command{"threads", threads, "", "List the host threads, and where each is", "", "threads"},
    Command{"thread t", thread, "[NUMBER | ID | NAME]", "Select a host thread",
            "`thread apply` runs a command in all threads, or in those that it lists.",
            "thread 2\nthread apply all bt\nthread apply 2 4-6 print i"},
    Command{"taas", apply_in_all_threads, "COMMAND",
            "Run a command in each thread, and ignore its errors", "", "taas print i",
            Argument::command},
    Command{"kernels", kernels, "", "List the running kernels, and where their threads are", "",
            "kernels"},
    Command{"warps", warps, "", "List the warps or waves of this block, and where their lanes are",
            "", "warps"},
    Command{
        "focus", focus, "[kernel K] [block X,Y,Z] [thread X,Y,Z]", "Select a thread of a kernel",
        "Y and Z are 0 if left out, and a part that is left out stays as it is. K is a name, or a\n"
        "place in the list of `kernels`. From a host thread, `focus` goes back to the kernel.",
        "focus block 1,0,0 thread 7,0,0\nfocus thread 31"},
    Command{"launches", launches, "", "List the recent kernel launches", "", "launches"},
    Command{"libraries", libraries, "[TEXT]",
            "List the loaded libraries, or those with TEXT in their path", "", "libraries ops"},
};

}  // namespace

ThreadId thread_called(CommandContext& context, std::string_view text) {
  const std::vector<ThreadInfo> all = context.session().threads(context.focus().thread.process);
  auto named = std::ranges::find(all, text, &ThreadInfo::python_name);
  if (named == all.end()) named = std::ranges::find(all, text, &ThreadInfo::name);
  return named != all.end() ? named->id : id_from(all, text, "thread", "threads");
}

Family program_commands() {
  return {"Threads, kernels and libraries", program_table};
}

}  // namespace sonde::commands
