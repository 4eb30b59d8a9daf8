#include "build/cpu_toolkit.h"

#include <fmt/format.h>

#include <utility>

#include "base/files.h"
#include "base/torch_headers.h"
#include "runtime/build/usual_toolkit.h"

namespace sonde::build {
namespace {

// Of `-flag value` or `-flagvalue` at a place. Empty if another flag is there.
std::string value_of(std::string_view flag, const Words& words, std::size_t at) {
  if (!words[at].starts_with(flag)) return "";
  return words[at] == flag && at + 1 < words.size() ? words[at + 1] : words[at].substr(flag.size());
}

}  // namespace

Words with_cpu_toolkit(const Words& arguments) {
  const std::string toolkit = support_folder() + "/cpu";
  Words first;
  Words rest;
  bool includes_toolkit = false;
  bool links_toolkit = false;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    for (const char* flag : {"-I", "-isystem"}) {
      const std::string folder = value_of(flag, arguments, at);
      if (folder.empty()) continue;
      if (first.empty()) first = torch_header_flags(folder);
      if (inside_usual_toolkit(folder).empty() || std::exchange(includes_toolkit, true)) continue;
      rest.push_back(fmt::format("{}{}/include", flag, toolkit));
    }
    const std::string name = value_of("-l", arguments, at);
    const std::string library = fmt::format("{}/lib64/lib{}", toolkit, name);
    if (!name.empty() && (is_regular_file(library + ".so") || is_regular_file(library + ".a")))
      links_toolkit = true;
    rest.push_back(arguments[at]);
  }
  if (!first.empty() && !includes_toolkit) first.push_back("-isystem" + toolkit + "/include");
  if (links_toolkit) first.push_back("-L" + toolkit + "/lib64");
  rest.insert(rest.begin(), first.begin(), first.end());
  return rest;
}

}  // namespace sonde::build
