#include "frontends/commands/text/places.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/source_files.h"

namespace sonde::commands {
namespace {

std::string block_and_thread(const KernelThread& thread) {
  return fmt::format("block {} thread {}", to_string(thread.block), to_string(thread.thread));
}

std::string source_line(const Frame& frame) {
  const auto lines = read_source(frame.file);
  if (!lines || frame.line < 1 || frame.line > std::ssize(*lines)) return {};
  return std::string(trim((*lines)[frame.line - 1]));
}

void write_frame(Page& page, const NumberedFrame& numbered, std::string_view margin,
                 const std::string& source) {
  const Frame& frame = numbered.frame;
  const auto unless_hidden = [&](Style style) { return frame.hidden() ? Style::faint : style; };
  page.row({{fmt::format("{}#{}", margin, numbered.number), unless_hidden(Style::plain)},
            {std::string(name_of(frame.kind)), unless_hidden(style_of(frame.kind))},
            {frame.function + (frame.inlined ? " (inlined)" : ""), unless_hidden(Style::strong)},
            {margin.empty() ? place_of(frame) : brief_place_of(frame), unless_hidden(Style::place)},
            {source}});
  if (!frame.caveat.empty()) page.line({{"      " + frame.caveat, Style::warning}});
}

void write_context(Page& page, const Frame& frame, int context_lines) {
  const auto lines = read_source(frame.file);
  if (!lines || frame.line < 1 || frame.line > std::ssize(*lines)) return;
  const int first = std::max(1, frame.line - context_lines);
  const int last = std::min(static_cast<int>(lines->size()), frame.line + context_lines);
  write_listing(
      page, {frame.file, first, {lines->begin() + first - 1, lines->begin() + last}, frame.line});
}

void write_fold(Page& page, Stack::const_iterator first, Stack::const_iterator end) {
  std::vector<std::string_view> owners;
  for (auto hidden = first; hidden != end; ++hidden) {
    const std::string& glue = hidden->frame.glue;
    if (std::ranges::find(owners, glue) == owners.end()) owners.emplace_back(glue);
  }
  const std::string last(owners.back());
  owners.pop_back();
  const std::string names =
      owners.empty() ? last : fmt::format("{} and {}", fmt::join(owners, ", "), last);
  const auto count = end - first;
  page.line({{fmt::format("      ... {} frame{} of {} hidden", count, count == 1 ? "" : "s", names),
              Style::faint}});
}

// What starts a thread, runs a kernel or takes one Python frame to the next is always the same.
bool goes_without_saying(const Stack& stack, Stack::const_iterator first,
                         Stack::const_iterator end) {
  if (first == stack.begin()) return end != stack.end() && end->frame.kind == FrameKind::device;
  if (end == stack.end() || (first - 1)->frame.kind == FrameKind::device) return true;
  return (first - 1)->frame.kind == FrameKind::python && end->frame.kind == FrameKind::python &&
         std::all_of(first, end, [](const auto& each) { return each.frame.glue == "CPython"; });
}

struct Repeat {
  std::ptrdiff_t period = 0;
  std::ptrdiff_t length = 0;  // of the whole rounds that follow the first
};

// Of a recursion that starts at `first`. The selected frame ends it, and so stays in sight.
Repeat repeat_from(Stack::const_iterator first, Stack::const_iterator end) {
  constexpr std::ptrdiff_t longest_period = 200;
  constexpr std::ptrdiff_t fewest_rounds = 8;
  const auto same = [](const NumberedFrame& a, const NumberedFrame& b) {
    return a.frame.line == b.frame.line && a.frame.function == b.frame.function &&
           a.frame.file == b.frame.file && a.frame.pc == b.frame.pc && a.frame.caveat.empty() &&
           !a.selected;
  };
  for (std::ptrdiff_t period = 1; period <= longest_period && period * fewest_rounds < end - first;
       ++period) {
    const std::ptrdiff_t rounds =
        (std::mismatch(first + period, end, first, same).first - first) / period - 1;
    if (rounds >= fewest_rounds) return {period, rounds * period};
  }
  return {};
}

void write_repeat(Page& page, Stack::const_iterator first, const Repeat& repeat, bool with_hidden) {
  const auto count = std::count_if(first, first + repeat.period, [&](const auto& each) {
    return with_hidden || !each.frame.hidden();
  });
  const std::string subject =
      count == 1 ? "the frame above repeats" : fmt::format("the {} frames above repeat", count);
  page.line({{fmt::format("      ... {} {} more times", subject, repeat.length / repeat.period),
              Style::faint}});
}

// A recursion is folded if it has a period, and else cut to its ends.
void write_frames(Page& page, const Stack& stack, bool with_hidden,
                  std::ptrdiff_t most_at_each_end) {
  const auto shown = [&](const NumberedFrame& numbered) {
    return with_hidden || numbered.selected || !numbered.frame.hidden();
  };
  std::ptrdiff_t left = std::ranges::count_if(stack, shown);
  std::ptrdiff_t written = 0;
  auto round = stack.end();
  Repeat repeat;
  for (auto at = stack.begin(); at != stack.end();) {
    if (repeat.period > 0 && at >= round + repeat.period) {
      write_repeat(page, round, repeat, with_hidden);
      const auto end = round + repeat.period + repeat.length;
      repeat = {};
      left -= std::count_if(at, end, shown);
      at = end;
    } else if (!shown(*at)) {
      const auto end = std::find_if(at, stack.end(), shown);
      if (!goes_without_saying(stack, at, end)) write_fold(page, at, end);
      const std::string& caveat = (end - 1)->frame.caveat;
      if (!caveat.empty()) page.line({{"      " + caveat, Style::warning}});
      at = end;
    } else if (repeat.period == 0 && written >= most_at_each_end && left / 2 > most_at_each_end &&
               !at->selected) {
      const std::ptrdiff_t before = left;
      for (; left > most_at_each_end && !at->selected; ++at) left -= shown(*at) ? 1 : 0;
      page.line({{fmt::format("      ... {} more frames; `bt` lists them", before - left),
                  Style::faint}});
    } else {
      if (repeat.period == 0) {
        round = at;
        repeat = repeat_from(at, stack.end());
      }
      write_frame(page, *at, at->selected ? "> " : "  ",
                  at->selected ? source_line(at->frame) : "");
      ++at;
      ++written;
      --left;
    }
  }
}

std::string reason_for(const Stop& stop) {
  const auto numbered = [&](std::string_view noun) {
    if (stop.breakpoints.empty()) return fmt::format("Stopped at a {}", noun);
    return fmt::format("Stopped at {}{} {}", noun, stop.breakpoints.size() > 1 ? "s" : "",
                       fmt::join(stop.breakpoints, ", "));
  };
  switch (stop.reason) {
    case StopReason::entry:
      return "Stopped at the start";
    case StopReason::breakpoint:
      return numbered("breakpoint");
    case StopReason::watch:
      return numbered("watchpoint");
    case StopReason::step:
      return "";
    case StopReason::pause:
      return "Paused";
    case StopReason::exception:
      return "Stopped by an exception";
    case StopReason::signal:
      return "Stopped by a signal";
    case StopReason::fault:
      return "Stopped by a kernel fault";
    case StopReason::hang:
      return "Stopped in a hang";
    case StopReason::runtime_error:
      return "Stopped by a run-time error";
  }
  return "Stopped";
}

std::string headline(const StopReport& report) {
  const ThreadRef& thread = report.stop.frame.thread;
  std::string text = reason_for(report.stop);
  if (text.empty()) return text;
  if (report.names_thread) text += fmt::format(" in thread {}", thread.thread);
  if (!report.thread_name.empty()) text += " (" + report.thread_name + ")";
  if (report.names_process) {
    text += fmt::format(" {} {}", report.names_thread ? "of" : "in", name_of(report.process));
  }
  if (!report.stop.description.empty()) text += ": " + report.stop.description;
  const CheckReport check = report.stop.report.value_or(CheckReport{});
  if (!check.kind.empty()) text += fmt::format(" [{}]", check.kind);
  if (thread.kernel) {
    text += fmt::format("{}{}, {}", report.stop.description.empty() ? ": " : "\nin ",
                        to_text(thread.kernel->launch), block_and_thread(*thread.kernel));
  }
  if (!check.test.empty()) text += "\nThis fails " + check.test;
  return text;
}

}  // namespace

Style style_of(FrameKind kind) {
  if (kind == FrameKind::python) return Style::python;
  return kind == FrameKind::native ? Style::native : Style::device;
}

std::string to_text(const Launch& launch) {
  return fmt::format("{}<<<{},{}>>> on {}", launch.kernel, to_string(launch.grid),
                     to_string(launch.block), launch.device);
}

std::string place_of(const std::string& file, int line) {
  return line > 0 ? fmt::format("{}:{}", short_path(file), line) : short_path(file);
}

std::string place_of(const Frame& frame) {
  if (!frame.file.empty()) return place_of(frame.file, frame.line);
  if (frame.library.empty()) return fmt::format("{:#x}", frame.pc);
  return fmt::format("{} {:#x}", base_name(frame.library), frame.pc);
}

std::string brief_place_of(const Frame& frame) {
  std::string place = place_of(frame);
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (const std::size_t at = place.rfind(folder); at != std::string::npos)
      return ".../" + place.substr(at + folder.size());
  }
  const std::size_t library = place.rfind("/lib/python");
  if (library == std::string::npos || !is_python_library(frame.file)) return place;
  return "..." + place.substr(place.find('/', library + 1));
}

void write_stop(Page& page, const StopReport& report, int context_lines) {
  const Stop& stop = report.stop;
  const bool trouble = is_trouble(stop.reason);
  const std::string title = headline(report);
  if (!title.empty()) {
    page.line({{title, trouble ? Style::error : Style::strong}});
  } else if (!stop.description.empty()) {
    page.line({{stop.description}});
  }
  if (stop.returned) page.line({{"Returned ", Style::strong}, {stop.returned->text}});
  if (stop.frame.index >= report.stack.size()) return;
  const NumberedFrame& frame = report.stack[stop.frame.index];
  if (trouble) {
    constexpr std::ptrdiff_t half_a_screen = 20;
    write_frames(page, report.stack, false, half_a_screen);
  } else {
    // A headline has named the kernel thread already.
    write_focus(page, title.empty() ? stop.frame.thread : ThreadRef{}, frame, context_lines);
  }
}

void write_focus(Page& page, const ThreadRef& thread, const NumberedFrame& frame,
                 int context_lines) {
  const bool in_kernel = thread.kernel && (frame.frame.kind == FrameKind::device ||
                                           thread.kernel->launch.device == "simulator");
  write_frame(page, frame, "", in_kernel ? block_and_thread(*thread.kernel) : "");
  write_context(page, frame.frame, context_lines);
}

void write_stack(Page& page, const Stack& stack, bool with_hidden) {
  write_frames(page, stack, with_hidden, PTRDIFF_MAX);
}

void write_origin(Page& page, const std::string& expression, const WriteOrigin& origin) {
  page.line({{expression + ": ", Style::strong}, {origin.description}});
  for (std::size_t index = 0; index < origin.frames.size(); ++index) {
    const Frame& frame = origin.frames[index];
    write_frame(page, {frame, std::to_string(index)}, "  ", source_line(frame));
  }
  if (origin.can_go_back)
    page.line({{fmt::format("`reverse-write {}` goes there.", expression), Style::faint}});
}

void write_listing(Page& page, const Listing& listing) {
  const std::size_t digits = std::to_string(listing.first + listing.lines.size()).size();
  int number = listing.first;
  for (const std::string& text : listing.lines) {
    const bool current = number == listing.current;
    const bool armed = std::ranges::count(listing.breakpoint_lines, number) > 0;
    page.line({{armed ? "B" : " ", armed ? Style::error : Style::plain},
               {fmt::format("{} {:>{}}", current ? ">" : " ", number, std::max(digits, 3UL)),
                current ? Style::strong : Style::faint},
               {text.empty() ? "" : "  " + text, current ? Style::strong : Style::plain}});
    ++number;
  }
}

}  // namespace sonde::commands
