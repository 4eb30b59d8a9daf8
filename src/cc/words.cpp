#include "cc/words.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/shell_words.h"
#include "base/text.h"

namespace sonde::cc {
namespace {

Arguments split_list(std::string_view text) {
  Arguments items(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',') {
      items.emplace_back();
    } else {
      items.back() += text[text.substr(at).starts_with("\\,") ? ++at : at];
    }
  }
  return items;
}

}  // namespace

Arguments split_words(std::string_view text, std::string_view separators) {
  Arguments words;
  for (const ShellWord& word : split_shell_words(text, separators)) {
    if (std::string joined = word.text(); !joined.empty()) words.push_back(std::move(joined));
  }
  return words;
}

// nvcc splits -Xcompiler at commas, but people write `-Xcompiler -Wl,-rpath,x` and mean one flag.
Arguments split_host_flags(std::string_view text) {
  Arguments flags;
  for (const std::string& word : split_words(text, " \t\n")) {
    bool is_first = true;
    for (const std::string_view part : split(word, ',')) {
      const bool continues =
          !is_first &&
          (!part.starts_with('-') || starts_with_one_of(flags.back(), {"-Wl", "-Wa,", "-Wp,"})) &&
          flags.back() != "-include";
      if (continues) {
        flags.back().append(",").append(part);
      } else if (!part.empty()) {
        flags.emplace_back(part);
        is_first = false;
      }
    }
  }
  return flags;
}

// hipcc and NVRTC take `-DSIZES=1,2` and `-DMAX(a,b)=...` whole, and nvcc refuses them.
Arguments split_macros(std::string_view text) {
  Arguments macros = split_list(text);
  const auto has_value = [](const std::string& macro) { return contains(macro, "="); };
  const bool is_list = text.find_first_of("(\"'") == std::string_view::npos &&
                       (!has_value(macros.front()) || std::ranges::all_of(macros, has_value));
  return is_list || macros.size() == 1 ? macros : Arguments{std::string(text)};
}

Arguments split_folders(std::string_view text) {
  const std::string whole(text);
  Arguments folders = access(whole.c_str(), F_OK) == 0 ? Arguments{whole} : split_list(text);
  std::erase(folders, "");
  return folders;
}

}  // namespace sonde::cc
