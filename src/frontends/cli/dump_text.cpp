#include "frontends/cli/dump_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "frontends/commands/text/groups.h"
#include "frontends/commands/text/places.h"
#include "hangs/family.h"

namespace sonde::cli {
namespace {

using commands::Page;
using commands::Style;

std::string stack_text(const DumpedThread& thread, const DumpOptions& options, bool colour) {
  Page page(colour);
  commands::Stack stack;
  int shown = 0;
  int hidden = 0;
  for (std::size_t i = 0; i < thread.frames.size(); ++i) {
    const Frame& frame = thread.frames[i];
    stack.push_back(
        {frame, frame.hidden() ? fmt::format("h{}", ++hidden) : std::to_string(shown++)});
    if (thread.locals[i].empty() || frame.hidden()) continue;
    commands::write_stack(page, std::exchange(stack, {}), options.names_hidden_frames);
    for (const auto& [name, value] : thread.locals[i])
      page.line({{"        " + name, Style::name}, {" = " + value.text}});
  }
  commands::write_stack(page, stack, options.names_hidden_frames);
  return page.text();
}

}  // namespace

std::string dump_text(const Dump& dump, const DumpOptions& options, bool colour) {
  const auto line = [&](const commands::Spans& spans) {
    Page page(colour);
    page.line(spans);
    return page.text();
  };
  struct Group {
    std::string state;
    std::string stack;
    std::vector<std::string> threads;
    std::string name;  // the system's, if they share it and have none in Python
  };
  std::vector<Group> groups;
  for (const DumpedThread& thread : dump.threads) {
    Group own{(thread.gil == GilState::holds ? "holds the GIL, " : "") + thread.activity,
              stack_text(thread, options, colour),
              {},
              thread.name};
    auto same = std::ranges::find_if(groups, [&](const Group& each) {
      return each.state == own.state && each.stack == own.stack;
    });
    if (same == groups.end()) same = groups.insert(same, std::move(own));
    const bool is_named = !thread.python_name.empty();
    same->threads.push_back(std::to_string(thread.id) +
                            (is_named ? " (" + thread.python_name + ")" : ""));
    if (is_named || same->name != thread.name) same->name.clear();
  }
  std::string text =
      line({{fmt::format("Process {}", dump.process), Style::strong},
            {": " + dump.command},
            {dump.python.empty() ? "" : "  (Python " + dump.python + ")", Style::faint}});
  for (const std::string& warning : dump.warnings) text += line({{warning, Style::warning}});
  for (const Group& group : groups) {
    const std::size_t count = group.threads.size();
    const std::string who = count == 1 ? "Thread" : fmt::format("{} threads:", count);
    text += "\n" + line({{fmt::format("{} {}", who, fmt::join(group.threads, ", ")), Style::strong},
                         {group.name.empty() ? "" : " (" + group.name + ")"},
                         {": " + group.state}});
    text += group.stack;
  }
  for (const Diagnosis& each : dump.diagnoses) {
    std::string message = each.message;
    for (std::size_t at = 0; (at = message.find("; ", at)) != std::string::npos; at += 2)
      message.replace(at, 2, ";\n  ");
    text += "\n" + line({{message, Style::error}});
  }
  return text;
}

std::string job_text(const std::vector<Dump>& dumps, const DumpOptions& options, bool colour) {
  const std::vector<ProcessStacks> stacks = stacks_of(dumps);
  std::string text;
  Page page(colour);
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    // The tree has no room for what these options add.
    if (options.locals || options.names_hidden_frames)
      text += dump_text(dumps[i], options, colour) + "\n";
    page.line({{fmt::format("Process {}", dumps[i].process), Style::strong},
               {stacks[i].process.is_rank ? ", " + name_of(stacks[i].process) : "", Style::name},
               {": " + dumps[i].command}});
    for (const std::string& warning : dumps[i].warnings)
      page.line({{"  " + warning, Style::warning}});
    for (const Diagnosis& each : dumps[i].diagnoses)
      page.line({{"  " + each.message, Style::error}});
  }
  page.line({{""}});
  commands::write_tree(page, merge_stacks(stacks));
  return text + page.text();
}

}  // namespace sonde::cli
