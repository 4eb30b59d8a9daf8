#include "build/ninja.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <map>
#include <ratio>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/text.h"
#include "build/products.h"
#include "runtime/build/dates.h"

namespace sonde::build {
namespace {

// runtime/agent/python/parts/editable_builds.py looks for this file.
constexpr std::string_view settings_file = "/.sonde-build";
constexpr std::string_view settings_version = "sonde build settings 1\n";

// A line of the log has a start, an end, a date in nanoseconds, an output and its command's hash.
enum Field : std::uint8_t { date_field = 2, output_field = 3, field_count = 5 };

struct Product {
  Words fields;
  struct stat status {};

  [[nodiscard]] bool is_debug() const { return is_debug_date(status.st_mtim); }
  [[nodiscard]] bool has_tag(long tag) const { return is_debug() && tag_of(status.st_mtim) == tag; }
};

std::string log_in(const std::string& folder) {
  return folder + "/" + ninja_log_name;
}

std::vector<Product> logged_products(const std::string& folder) {
  const std::string log = read_file(log_in(folder)).value_or("");
  std::map<std::string_view, std::vector<std::string_view>> latest;
  // A kill may have cut the last line short.
  for (const auto line : split(std::string_view(log).substr(0, log.rfind('\n')), '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() == field_count) latest[fields[output_field]] = fields;
  }
  std::vector<Product> products;
  for (const auto& [output, fields] : latest) {
    Product product{{fields.begin(), fields.end()}};
    const std::string path = absolute_path(output, folder);
    // Not `stat`, which this process may see through an outer build's view.
    const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
    if (fstat(file.get(), &product.status) == 0 &&
        is_product(AT_FDCWD, path, product.status.st_mode))
      products.push_back(std::move(product));
  }
  return products;
}

// Ninja takes an output's last line. `date_of` gives nothing to leave a product as it is.
template <class DateOf>
void log_dates(const std::string& folder, DateOf date_of) {
  std::string lines;
  for (Product& product : logged_products(folder)) {
    const std::optional<std::int64_t> date = date_of(product);
    if (!date || parse_integer(product.fields[date_field]) == date) continue;
    product.fields[date_field] = std::to_string(*date);
    lines += fmt::format("{}\n", fmt::join(product.fields, "\t"));
  }
  if (!lines.empty()) std::ofstream(log_in(folder), std::ios::app) << lines;
}

constexpr std::int64_t stale = std::int64_t{long_ago} * std::nano::den;

}  // namespace

void open_ninja_folder(const std::string& folder, const Settings& settings) {
  log_dates(folder, [tag = tag_for(settings)](const Product& product) {
    if (!product.has_tag(tag)) return stale;
    const timespec date = true_date(product.status.st_mtim, product.status.st_ctim.tv_sec);
    return std::int64_t{date.tv_sec} * std::nano::den + date.tv_nsec;
  });
}

void close_ninja_folder(const std::string& folder, const Settings& settings) {
  bool was_built = false;
  log_dates(folder, [&, tag = tag_for(settings)](const Product& product) {
    was_built = was_built || product.has_tag(tag);
    return product.is_debug() ? std::optional(stale) : std::nullopt;
  });
  if (was_built)
    std::ofstream(folder + std::string(settings_file)) << settings_version << settings.to_text();
}

std::optional<Settings> settings_of_ninja_folder(const std::string& folder) {
  const std::string text = read_file(folder + std::string(settings_file)).value_or("");
  if (!text.starts_with(settings_version)) return std::nullopt;
  const Settings settings = Settings::from_text(text.substr(settings_version.size()));
  const auto is_own = [tag = tag_for(settings)](const Product& each) { return each.has_tag(tag); };
  return std::ranges::any_of(logged_products(folder), is_own) ? std::optional(settings)
                                                              : std::nullopt;
}

}  // namespace sonde::build
