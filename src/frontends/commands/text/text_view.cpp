#include "frontends/commands/text_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/child.h"
#include "frontends/commands/text/groups.h"
#include "frontends/commands/text/page.h"
#include "frontends/commands/text/places.h"
#include "session/session.h"

namespace sonde::commands {
namespace {

std::string noun_for(const BreakpointRequest& request) {
  if (request.location.kind == Location::Kind::watch) return "Watchpoint";
  return request.temporary ? "Temporary breakpoint" : "Breakpoint";
}

// Where it is bound, or else what was asked for.
std::string where_is(const Breakpoint& breakpoint) {
  const Location& asked = breakpoint.request.location;
  if (asked.kind == Location::Kind::watch) return asked.name;
  if (asked.kind == Location::Kind::exception || asked.kind == Location::Kind::gpu_error)
    return to_string(asked);
  if (asked.kind == Location::Kind::kernel_launch) {
    return asked.name.empty() ? "every kernel launch" : "every launch of " + asked.name;
  }
  // Each process has sites of its own, and so has each instance of a template.
  std::vector<std::string> places;
  for (const Site& site : breakpoint.sites) {
    std::string place =
        site.file.empty() ? fmt::format("{:#x}", site.address) : place_of(site.file, site.line);
    if (!site.function.empty()) place += " in " + site.function;
    if (std::ranges::find(places, place) == places.end()) places.push_back(std::move(place));
  }
  if (places.empty()) {
    Location anywhere = asked;
    anywhere.ranks = {};
    return asked.kind == Location::Kind::line ? place_of(asked.file, asked.line)
                                              : to_string(anywhere);
  }
  if (places.size() == 1) return places.front();
  return fmt::format("{} and {} more", places.front(), places.size() - 1);
}

std::string terms_of(const BreakpointRequest& request) {
  std::vector<std::string> terms;
  if (!request.enabled) terms.emplace_back("disabled");
  if (request.location.kind == Location::Kind::watch && request.access != WatchAccess::write) {
    terms.emplace_back(request.access == WatchAccess::read ? "reads" : "reads and writes");
  }
  if (!request.location.ranks.empty()) terms.push_back(request.location.ranks.name());
  if (!request.condition.empty()) terms.push_back("if " + request.condition);
  if (!request.hit_condition.empty()) terms.push_back("when hits " + request.hit_condition);
  if (!request.log_message.empty()) terms.push_back("logs \"" + request.log_message + "\"");
  return fmt::format("{}", fmt::join(terms, ", "));
}

bool has_moved(const Breakpoint& breakpoint) {
  const Location& asked = breakpoint.request.location;
  return asked.kind == Location::Kind::line && !breakpoint.sites.empty() &&
         std::ranges::count(breakpoint.sites, asked.line, &Site::line) == 0;
}

std::string row_number(std::size_t index, bool selected) {
  return fmt::format("{} {}", selected ? ">" : " ", index + 1);
}

class TextView : public View {
 public:
  explicit TextView(TextOptions options) : options_(std::move(options)) {
    if (!options_.write_error) options_.write_error = options_.write;
  }

  void stop(const StopReport& report) override {
    Page page = new_page();
    if (report.stop.reason == StopReason::fault) {
      has_faulted_ = true;
      reports_ = report.stop.report && report.stop.report->can_continue ? reports_ + 1 : 0;
    }
    write_stop(page, report, options_.context_lines);
    show(page);
  }

  void stack(const Stack& stack, bool with_hidden) override {
    Page page = new_page();
    write_stack(page, stack, with_hidden);
    show(page, "This thread has no frames.");
  }

  void focus(const ThreadRef& thread, const NumberedFrame& frame) override {
    Page page = new_page();
    write_focus(page, thread, frame, options_.context_lines);
    show(page);
  }

  void origin(const std::string& expression, const WriteOrigin& origin) override {
    Page page = new_page();
    write_origin(page, expression, origin);
    show(page);
  }

  void listing(const Listing& listing) override {
    Page page = new_page();
    write_listing(page, listing);
    show(page);
  }

  void instructions(const std::vector<Instruction>& instructions, Address current) override {
    Page page = new_page();
    std::string heading;
    for (const Instruction& instruction : instructions) {
      const std::string place = place_of(instruction.file, instruction.line);
      if (instruction.function + place != heading) {
        heading = instruction.function + place;
        page.line({{instruction.function, Style::strong}, {"  "}, {place, Style::place}});
      }
      const bool here = instruction.address == current;
      page.row({{fmt::format("{} {:#x}", here ? ">" : " ", instruction.address),
                 here ? Style::strong : Style::faint},
                {instruction.text, here ? Style::strong : Style::plain}});
    }
    show(page);
  }

  void value(const std::string& expression, const Value& value) override {
    if (value.text.empty() && value.type.empty()) return;
    variables({{expression, value}});
  }

  void variables(const std::vector<Variable>& variables) override {
    Page page = new_page();
    for (const Variable& variable : variables) {
      page.line({{variable.name, Style::name}, {" = "}, {variable.value.text}});
    }
    show(page, "No variables.");
  }

  void breakpoint(const Breakpoint& breakpoint, BreakpointNews news) override {
    const BreakpointRequest& request = breakpoint.request;
    const bool pending = breakpoint.sites.empty() && !breakpoint.why_pending.empty();
    const std::string terms = terms_of(request);
    std::string remark;
    if (pending && request.enabled) {
      remark = " (pending)";
    } else if (has_moved(breakpoint) && news != BreakpointNews::changed) {
      remark = fmt::format(" (moved: line {} has no code)", request.location.line);
    }
    const bool watches = request.location.kind == Location::Kind::watch;
    say({{fmt::format("{} {} {} ", noun_for(request), breakpoint.id, watches ? "on" : "at")},
         {where_is(breakpoint), Style::place},
         {terms.empty() ? "" : ", " + terms},
         {remark, Style::warning}});
  }

  void breakpoints(const std::vector<Breakpoint>& breakpoints) override {
    Page page = new_page();
    for (const Breakpoint& breakpoint : breakpoints) {
      const BreakpointRequest& request = breakpoint.request;
      const bool pending = breakpoint.sites.empty() && !breakpoint.why_pending.empty();
      Span layer{pending ? "pending" : "", Style::warning};
      if (request.location.kind == Location::Kind::watch) {
        layer = {"watch", Style::native};
      } else if (!breakpoint.sites.empty()) {
        const FrameKind kind = breakpoint.sites.front().kind;
        layer = {std::string(name_of(kind)), style_of(kind)};
      }
      page.row({{fmt::format("  {}", breakpoint.id)},
                layer,
                {where_is(breakpoint), request.enabled ? Style::place : Style::faint},
                {fmt::format("{} hit{}", breakpoint.hits, breakpoint.hits == 1 ? "" : "s")},
                {request.temporary ? "once" : ""},
                {terms_of(request)}});
      if (pending) page.line({{"     " + breakpoint.why_pending, Style::faint}});
    }
    show(page, "No breakpoints.");
  }

  void never_bound(const Breakpoint& breakpoint) override {
    notice(fmt::format("Breakpoint {} at {} never bound: {}", breakpoint.id, where_is(breakpoint),
                       breakpoint.why_pending));
  }

  void log(BreakpointId id, const std::string& message) override {
    say({{fmt::format("[{}] ", id), Style::faint}, {message}});
  }

  void threads(const std::vector<ThreadReport>& threads) override {
    Page page = new_page();
    for (std::size_t i = 0; i < threads.size(); ++i) {
      const auto& [thread, frame, caller, selected] = threads[i];
      Spans cells = {{row_number(i, selected)}, {std::to_string(thread.id)}, {thread.best_name()}};
      if (frame) {
        cells.push_back({std::string(name_of(frame->kind)), style_of(frame->kind)});
        cells.push_back({frame->function, Style::strong});
        cells.push_back({brief_place_of(*frame), Style::place});
      }
      if (caller) cells.push_back({"from " + place_of(*caller), Style::place});
      page.row(cells);
    }
    show(page, "No threads.");
  }

  void processes(const std::vector<ProcessInfo>& processes, ProcessId selected) override {
    Page page = new_page();
    for (const ProcessInfo& process : processes) {
      const std::string rank =
          process.rank ? fmt::format("{}rank {}", process.is_rank ? "" : "in ", *process.rank) : "";
      page.row({{row_number(process.number - 1, process.id == selected)},
                {fmt::format("{}{}{}", process.host, process.host.empty() ? "" : ":",
                             system_id(process))},
                {rank, process.is_rank ? Style::name : Style::faint},
                {process.stopped ? "stopped" : "running", Style::strong},
                {process.command}});
    }
    show(page, "No processes.");
  }

  void answers(const std::string& /*question*/, const std::vector<Group>& groups) override {
    Page page = new_page();
    write_groups(page, groups);
    show(page);
  }

  void stops(const std::vector<Group>& groups) override {
    Page page = new_page();
    write_groups(page, groups, "stopped ");
    show(page);
  }

  void tree(const StackTree& tree) override {
    Page page = new_page();
    write_tree(page, tree);
    show(page, "None of them is stopped; `all interrupt` pauses them.");
  }

  void kernels(const std::vector<RunningKernel>& kernels) override {
    Page page = new_page();
    for (const RunningKernel& kernel : kernels) {
      page.line({{to_text(kernel.launch), Style::strong}});
      for (const KernelThreadRange& range : kernel.threads) {
        page.row({{"  block " + to_string(range.block)},
                  {range.count == 1 ? "thread " + to_string(range.first)
                                    : fmt::format("{} threads {} to {}", range.count,
                                                  to_string(range.first), to_string(range.last))},
                  {range.state},
                  {place_of(range.file, range.line), Style::place}});
      }
    }
    show(page, "No kernel is running.");
  }

  void launches(const std::vector<Launch>& launches) override {
    Page page = new_page();
    for (const Launch& launch : launches) {
      page.row({{fmt::format("  {}", launch.id)},
                {to_text(launch), Style::strong},
                {launch.stream == 0 ? "" : fmt::format("stream {:#x}", launch.stream)},
                {launch.line > 0 ? place_of(launch.file, launch.line) : "", Style::place}});
    }
    show(page, "No kernel has been launched.");
  }

  void libraries(const std::vector<Library>& libraries) override {
    Page page = new_page();
    for (const Library& library : libraries) {
      page.row({{fmt::format("  {:#x}", library.start), Style::faint},
                {library.has_debug_info ? "debug info" : "-"},
                {library.path, Style::place}});
    }
    show(page, "No libraries.");
  }

  void message(const std::string& text) override { say({{text}}); }
  void notice(const std::string& text) override { say({{text, Style::warning}}); }

  void error(const std::string& text) override {
    Page page = new_page();
    page.line({{"error: ", Style::error}, {text}});
    options_.write_error(page.text());
  }

  void exit(const Exit& exit) override {
    const int reports = std::exchange(reports_, 0);
    if (exit.signal != 0 && exit.code == 0) return;  // the user has quit
    if (exit.signal != 0) {
      message(fmt::format("The program was ended by {}.", signal_name(exit.signal)));
    } else if (reports > 0 && exit.code == 134) {
      message(fmt::format("The check made {} report{}, so the status is 134.", reports,
                          reports == 1 ? "" : "s"));
    } else if (has_faulted_ && exit.code == 134) {
      message("The kernel's fault ended the program, with status 134.");
    } else {
      message(fmt::format("The program exited with status {}.", exit.code));
    }
  }

  void prompt() override {}
  void echo(const std::string& command) override { say({{"(sonde) ", Style::faint}, {command}}); }

 private:
  [[nodiscard]] Page new_page() const { return Page(options_.colour && options_.colour()); }

  void show(const Page& page, std::string_view if_empty = {}) const {
    const std::string text = page.text();
    if (!text.empty()) {
      options_.write(text);
    } else if (!if_empty.empty()) {
      options_.write(std::string(if_empty) + "\n");
    }
  }

  void say(const Spans& spans) const {
    Page page = new_page();
    page.line(spans);
    show(page);
  }

  TextOptions options_;
  bool has_faulted_ = false;
  int reports_ = 0;  // that the program could go on from
};

}  // namespace

std::unique_ptr<View> make_text_view(TextOptions options) {
  return std::make_unique<TextView>(std::move(options));
}

}  // namespace sonde::commands
