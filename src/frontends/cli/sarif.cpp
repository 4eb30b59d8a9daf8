#include "frontends/cli/sarif.h"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sonde::cli {
namespace {

using SarifJson = nlohmann::ordered_json;

constexpr const char* root_id = "SRCROOT";

std::string uri_path(std::string_view path) {
  std::string uri;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte < 128 && (is_in_word(letter) || contains("/.-~", {&letter, 1}));
    uri += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

std::string source_root() {
  const std::string folder = current_folder();
  return folder.ends_with('/') ? folder : folder + "/";
}

// Code hosts know a file by its path from the project's root.
SarifJson sarif_location(const SourceLine& place) {
  if (place.file.empty() || place.line <= 0) return SarifJson::object();
  const std::string root = source_root();
  const std::string path = absolute_path(place.file, root);
  const SarifJson artifact =
      path.starts_with(root)
          ? SarifJson{{"uri", uri_path(path.substr(root.size()))}, {"uriBaseId", root_id}}
          : SarifJson{{"uri", "file://" + uri_path(path)}};
  return {{"physicalLocation",
           {{"artifactLocation", artifact}, {"region", {{"startLine", place.line}}}}}};
}

SarifJson sarif_stack(const std::vector<Frame>& frames) {
  SarifJson list = SarifJson::array();
  for (const Frame& frame : frames) {
    SarifJson location = sarif_location({frame.file, frame.line});
    location["logicalLocations"].push_back({{"fullyQualifiedName", frame.function}});
    list.push_back({{"location", location}});
  }
  return {{"frames", list}};
}

// In SARIF's messages, brackets begin a link.
SarifJson sarif_message(std::string_view text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("](")) escaped += '\\';
    escaped += text[at];
  }
  return {{"text", escaped}};
}

SarifJson sarif_result(const char* level, const Stop& stop, const std::vector<Frame>& frames) {
  CheckReport report = stop.report.value_or(CheckReport{});
  if (report.place.line == 0 && !frames.empty())
    report.place = {frames.front().file, frames.front().line};
  SarifJson result = {{"ruleId", report.kind.empty() ? "fault" : report.kind},
                      {"level", level},
                      {"message", sarif_message(stop.description)}};
  if (report.place.line > 0) result["locations"].push_back(sarif_location(report.place));
  if (report.other.line > 0) {
    SarifJson other = sarif_location(report.other);
    other["message"] = sarif_message("the earlier access");
    result["relatedLocations"].push_back(other);
  }
  if (!frames.empty()) result["stacks"].push_back(sarif_stack(frames));
  if (const std::optional<KernelThread>& kernel = stop.frame.thread.kernel) {
    result["properties"] = {
        {"kernel", kernel->launch.kernel}, {"block", kernel->block}, {"thread", kernel->thread}};
  }
  if (!report.test.empty()) result["properties"]["test"] = report.test;
  return result;
}

}  // namespace

SarifFile::SarifFile(std::string path) : path_(std::move(path)) {
  // `--report ./program` must not overwrite the program.
  if (!path_.ends_with(".sarif") && !path_.ends_with(".json")) {
    throw Error(ErrorCode::usage, fmt::format("--report {} names no .sarif file", path_),
                "Write: --report FILE.sarif");
  }
  write();
}

void SarifFile::add(Level level, const Stop& stop, const std::vector<Frame>& frames) {
  results_.push_back({level, stop, frames});
  write();
}

void SarifFile::finish(int status) {
  status_ = status;
  write();
}

void SarifFile::write() const {
  SarifJson results = SarifJson::array();
  SarifJson rules = SarifJson::array();
  std::set<std::string> kinds;
  for (const Result& each : results_) {
    results.push_back(
        sarif_result(each.level == Level::error ? "error" : "warning", each.stop, each.frames));
    const auto kind = results.back()["ruleId"].get<std::string>();
    if (kinds.insert(kind).second) rules.push_back({{"id", kind}});
  }
  SarifJson invocation = {{"executionSuccessful", status_.has_value()}};
  if (status_) invocation["exitCode"] = *status_;
  SarifJson run;
  run["tool"]["driver"] = {{"name", "Sonde"}, {"rules", rules}};
  run["invocations"].push_back(invocation);
  run["originalUriBaseIds"][root_id]["uri"] = "file://" + uri_path(source_root());
  run["results"] = results;
  SarifJson log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                   {"version", "2.1.0"}};
  log["runs"].push_back(run);

  std::ofstream file(path_);
  file << log.dump(2, ' ', false, SarifJson::error_handler_t::replace) << '\n' << std::flush;
  if (!file) {
    throw Error(ErrorCode::usage, system_error("cannot write " + path_).cause(),
                "Give --report a file in a folder that you can write to.");
  }
}

}  // namespace sonde::cli
