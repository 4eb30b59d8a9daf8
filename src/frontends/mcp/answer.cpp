#include "frontends/mcp/answer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/base64.h"

namespace sonde::mcp {
namespace {

constexpr std::size_t longest_text = 4000;
constexpr std::size_t largest_answer = 32'000;
constexpr std::size_t most_cuts_named = 12;

struct Limits {
  std::size_t items = longest_list;
  std::size_t bytes = longest_text;
};

std::string as_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void shorten(Json& json, const std::string& path, Limits limits, std::vector<std::string>& cuts) {
  if (json.is_string()) {
    auto& text = json.get_ref<std::string&>();
    // The output is bounded already, and its end is what matters.
    if (text.size() <= limits.bytes || path == "output") return;
    cuts.push_back(fmt::format("{}: the first {} of {} bytes", path, limits.bytes, text.size()));
    text.resize(limits.bytes);
  } else if (json.is_array()) {
    if (json.size() > limits.items) {
      cuts.push_back(fmt::format("{}: the first {} of {} items", path, limits.items, json.size()));
      json.erase(json.begin() + static_cast<std::ptrdiff_t>(limits.items), json.end());
    }
    for (std::size_t i = 0; i < json.size(); ++i)
      shorten(json[i], fmt::format("{}[{}]", path, i), limits, cuts);
  } else if (json.is_object()) {
    for (const auto& item : json.items())
      shorten(item.value(), path.empty() ? item.key() : path + "." + item.key(), limits, cuts);
  }
}

Json bounded(const Answer& answer) {
  constexpr Limits least = {3, 100};
  for (Limits limits;;) {
    Json fields = answer.fields;
    std::vector<std::string> cuts = answer.cuts;
    shorten(fields, "", limits, cuts);
    if (cuts.size() > most_cuts_named) {
      cuts[most_cuts_named] = fmt::format("and {} more cuts", cuts.size() - most_cuts_named);
      cuts.resize(most_cuts_named + 1);
    }
    if (!cuts.empty()) fields["cut"] = cuts;
    if (as_text(fields).size() <= largest_answer || limits.items <= least.items) return fields;
    // Texts give way first, so that pages stay whole for as long as they can.
    (limits.bytes > 2 * least.bytes ? limits.bytes : limits.items) /= 2;
  }
}

Json text_content(const std::string& text) {
  return Json::array({{{"type", "text"}, {"text", text}}});
}

}  // namespace

void Answer::add_output(const OutputTail::Text& output) {
  if (!output.tail.empty()) fields["output"] = output.tail;
  if (output.dropped == 0) return;
  cuts.push_back(fmt::format("output: the last {} of {} bytes", output.tail.size(),
                             output.tail.size() + output.dropped));
}

void Answer::add_page(const char* name, const Json& list, std::size_t start) {
  Json page = Json::array();
  for (std::size_t i = start; i < list.size() && page.size() < longest_list; ++i)
    page.push_back(list[i]);
  note_page(name, start, page.size(), list.size());
  fields[name] = std::move(page);
}

void Answer::note_page(const char* name, std::size_t start, std::size_t count, std::size_t total) {
  if (start + count >= total) return;
  cuts.push_back(fmt::format(R"({}: {} of {} items; "start": {} gives the next)", name, count,
                             total, start + count));
}

Json tool_result(const Answer& answer) {
  Json fields = bounded(answer);
  Json content = text_content(as_text(fields));
  if (!answer.png.empty())
    content.push_back(
        {{"type", "image"}, {"mimeType", "image/png"}, {"data", to_base64(answer.png)}});
  return {{"content", std::move(content)}, {"structuredContent", std::move(fields)}};
}

Json tool_error(const std::string& message) {
  const char* note = message.size() > longest_text ? " [cut]" : "";
  return {{"content", text_content(message.substr(0, longest_text) + note)}, {"isError", true}};
}

}  // namespace sonde::mcp
